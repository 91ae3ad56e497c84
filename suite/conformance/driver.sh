# shellcheck shell=sh
# Runs one of user.mk's tests, named OPERATION-FORMAT.iut, and gives Automake's status for it.
name=$(basename "$1" .iut)

# list_results PATTERN: the result of each test whose name matches a shell pattern.
list_results() {
    for results_file in $MXREF_RESULTS; do
        # shellcheck disable=SC2254 # a pattern
        case $(basename "$results_file" .trs) in
        $1) sed -n 's/^:test-result: *//p' "$results_file" ;;
        esac
    done
}

# require_checked SUBJECT RESULTS
require_checked() {
    printf '%s' "$2" | grep -qv SKIP && return
    echo "Nothing was checked of $1: the implementation skipped every test, or there is none."
    status=99
}

# Skipping some tests is allowed, but Automake would also pass a run that skipped them all, or all
# those of a name that the user gave. A format or type that OPERATIONS excludes is not skipped.
if [ "$name" = anything ]; then
    status=0
    require_checked 'the run' "$(list_results '*')"
    for operation in $MXREF_OPERATIONS; do
        require_checked "OPERATIONS=$operation" "$(list_results "$operation-*")"
    done
    for format in $MXREF_FORMATS; do
        results=$(list_results "*quantize-$format" && list_results "dot-$format")
        [ -z "$results" ] || require_checked "FORMATS=$format" "$results"
    done
    for type in $MXREF_TYPES; do
        results=$(list_results "??code-$type")
        [ -z "$results" ] || require_checked "TYPES=$type" "$results"
    done
    exit $status
fi

operation=${name%%-*}
subject=${name#*-}
case $name in
??code-*) set -- "$operation" --type "$subject" ;;
dot-*+*) set -- dot --a "${subject%+*}" --b "${subject#*+}" ;;
dot-*) set -- dot --a "$subject" ;;
*) set -- "$operation" --format "$subject" ;;
esac
# shellcheck disable=SC2086 # a list of arguments
set -- "$@" ${OPTIONS:-}
[ -z "${PROFILE:-}" ] || set -- "$@" --profile "$PROFILE"
[ -z "${PLUGIN:-}" ] || set -- "$@" --plugin "$PLUGIN"
[ -z "$MXREF_IUT" ] || set -- "$@" -- sh -c "$MXREF_IUT"

report=$("$BUILD/mxref" run "$@" 2>&1)
status=$?
printf '%s\n' "$report"
case $status:$report in
0:* | 1:*) exit $status ;;
2:*"mxref: nothing was checked: every case was skipped") exit 77 ;;
*) exit 99 ;;
esac
