# shellcheck shell=sh source=support/shell.sh
# Assertions for the comparisons with other libraries. Each script sets $library first.
caller_directory=$PWD
. "$SOURCE/suite/support/shell.sh"
export PYTHONDONTWRITEBYTECODE=1 OMP_NUM_THREADS=1
python=$(cd "$caller_directory" && command -v "${PEERS_PYTHON:-$BUILD/peers-environment/bin/python}") ||
    fail "there is no such Python: ${PEERS_PYTHON:-}"
case $python in /*) ;; *) python=$caller_directory/$python ;; esac

# require_checkout VARIABLE VALUE: imports come from that checkout, or the test skips.
require_checkout() {
    [ -n "$2" ] || {
        echo "skipped: set $1 to a checkout of ${library:?}"
        exit 77
    }
    PYTHONPATH=$(cd "$caller_directory" && cd "$2" && pwd)
    export PYTHONPATH
}

# assert_peer_status STATUS OPTIONS...: the library against the model. The log gets each verdict.
assert_peer_status() {
    expected_status=$1
    shift
    assert_status "$expected_status" mxref run --engine model --json report.json "$@" -- \
        "$python" "$SOURCE/tools/adapters/${library:?}_adapter.py" ${unit:+"$unit"}
    echo "$library ${unit:+$unit }$*: $(jq -c '{verdict, counts}' report.json)"
}

assert_passes() {
    assert_peer_status 0 "$@"
}

# Every answer equals the model's: no case is free or noted.
assert_equals_model() {
    assert_passes "$@"
    assert_json report.json '.counts | .checked > 0 and .failed == 0 and .free == 0 and .noted == 0'
}

# assert_answered_sections N: the last run had this many sections that the library did not skip.
assert_answered_sections() {
    assert_json report.json "[.sections[] | select(.outcome != \"skipped\")] | length == $1"
}

# assert_violated_rules RULE...: the last run violated these rules and no other.
assert_violated_rules() {
    violated_rules=$(jq -r '.sections[].diagnosis.causes[].rule' report.json | sort -u | xargs)
    [ "$violated_rules" = "$(printf '%s\n' "$@" | sort | xargs)" ] ||
        fail "the violated rules are '$violated_rules', not '$*'"
}

# assert_mismatch ACTUAL EXPECTED: a cause of the last run has these values, in hex.
assert_mismatch() {
    assert_json report.json "any(.sections[].diagnosis.causes[].case;
        .got == \"$(printf %x "0x$1")\" and .expected == \"$(printf %x "0x$2")\")"
}

# exclude_cases PATTERN: standard input's cases, except those that match.
exclude_cases() {
    sed -E "s/ cases=[0-9]+//; /^[@#]/b; /$1/d"
}

# assert_block_mismatch RULE ACTUAL EXPECTED KEYS VALUE...: one MXFP4 block of these f32 values, then zeros.
assert_block_mismatch() {
    rule=$1 actual=$2 expected=$3 keys=$4
    shift 4
    while [ $# -lt 32 ]; do set -- "$@" 0; done
    printf '@ quantize format=mxfp4 %s\n%s\n' "$keys" "$*" >block.cases
    assert_peer_status 1 --cases block.cases --no-shrink
    assert_violated_rules "$rule"
    assert_mismatch "$actual" "$expected"
}
