# shellcheck shell=sh
# Setup and assertions for script tests. A test runs in a temporary directory, with mxref on the PATH,
# and exits at its first failure. $SOURCE and $BUILD are the source and build trees.
set -eu
PATH=$BUILD:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*"
    tail -n 60 output 2>/dev/null || true
    exit 1
}

# assert_status STATUS COMMAND...: both of the command's streams go to the file `output`.
assert_status() {
    expected_exit_status=$1
    shift
    status=0
    "$@" >output 2>&1 || status=$?
    [ "$status" = "$expected_exit_status" ] || fail "status $status, not $expected_exit_status: $*"
}

# assert_output_matches PATTERN...: the last output has a line for each extended regular expression.
assert_output_matches() {
    for pattern; do
        grep -Eq -- "$pattern" output || fail "the output lacks: $pattern"
    done
}

assert_output_lacks() {
    ! grep -Eq -- "$1" output || fail "the output has: $1"
}

# assert_json FILE EXPRESSION...: each jq expression is true of the report.
assert_json() {
    json_file=$1
    shift
    for expression; do
        jq -e "$expression" "$json_file" >/dev/null || fail "false of $json_file: $expression"
    done
}

# assert_sole_fault FILE FAULT: in some section of the report, FAULT is the only cause.
assert_sole_fault() {
    assert_json "$1" "any(.sections[].diagnosis.causes; map(.fault) == [\"$2\"])"
}

# Sets $shared to the reference data beside the checkout, or skips the test.
require_shared() {
    shared=$SOURCE/../shared
    [ -d "$shared/$1" ] || {
        echo "skipped: there is no $shared/$1"
        exit 77
    }
}

# replace_once FILE OLD NEW: OLD is literal text, which must be in the file exactly once.
replace_once() {
    OLD=$2 NEW=$3 awk '{ position = index($0, ENVIRON["OLD"]) }
        position {
            $0 = substr($0, 1, position - 1) ENVIRON["NEW"] substr($0, position + length(ENVIRON["OLD"]))
            match_count++
        }
        { print } END { exit match_count != 1 }' "$1" >replaced || fail "expected exactly one match in $1 of: $2"
    mv replaced "$1"
}

# print_manual_block PAGE LANGUAGE N: the N-th block of that language in a page of the manual.
print_manual_block() {
    awk -v start="\`\`\`$2" -v block_number="$3" '/^```/ { inside = $0 == start && ++block_count == block_number; next }
        inside' "$SOURCE/docs/$1.md" | grep '' || fail "docs/$1.md has no block $3 of $2"
}
