# shellcheck shell=sh
# prepare.sh SUITE_LOG TEST_COUNT, before user.mk's tests: removes the results of earlier runs, and
# rejects an invalid name.
set -fu
if [ -d conformance ]; then
    find conformance \( -name '*.log' -o -name '*.trs' \) -exec rm -f {} +
fi
rm -f "$1"

case " ${OPTIONS:-}" in
*' --js'* | *' --ju'* | *' --ht'*)
    # A usage error, which makes mxref invalidate the earlier reports.
    # shellcheck disable=SC2086 # a list of arguments
    "$BUILD/mxref" run --count 0 $OPTIONS >/dev/null 2>&1
    if [ "$2" -gt 1 ]; then
        echo "OPTIONS names a report, which each of $2 tests would replace; use mxref run for one report" >&2
        exit 2
    fi
    ;;
esac

# check_names VARIABLE NAMES ARGUMENTS...: mxref parses each name as the last of these arguments.
check_names() {
    variable=$1 names=$2
    shift 2
    for name in $names; do
        message=$("$BUILD/mxref" "$@" "$name" 2>&1 >/dev/null) && [ "${name#-}" = "$name" ] && continue
        echo "$variable has the invalid name '$name': $message" >&2
        exit 2
    done
}

check_names OPERATIONS "$MXREF_OPERATIONS" gen --count 1
check_names FORMATS "$MXREF_FORMATS" gen --help --a
check_names TYPES "$MXREF_TYPES" gen --help --type
