# shellcheck shell=sh source=support/shell.sh
# Dot products at the ends of the range are checked, through the command.
. "$SOURCE/suite/support/shell.sh"

# The default sections leave no dot product unchecked.
for level in smoke full; do
    assert_status 0 mxref run dot --level $level --json report.json -- mxref eval
    assert_json report.json '.counts.noted == 0'
done

# A store that truncates fails, and is named.
for acc in any blackwell; do
    set -- run dot --a mxfp8-e4m3 --length 32 --out bf16 --acc $acc
    assert_status 1 mxref "$@" --json report.json -- mxref eval --store-round rtz
    assert_json report.json 'any(.sections[]; .diagnosis.passes_with == "store-round=rtz")'
    assert_status 0 mxref "$@" --store-round rtz -- mxref eval
done

assert_status 0 mxref identify dot --a e5m2 --addend yes -- \
    sh -c 'sed "s/acc=any width=24/acc=ada/" | mxref eval'
assert_output_matches 'pass with width=14'

require_shared faults
cases=$shared/faults/dot_range.cases
assert_status 0 mxref verify "$cases" --json report.json
assert_json report.json '.counts.checked == 5' '.counts.noted == 0'
sed -n 's/.*# faulty: //p' "$cases" >answers
assert_status 1 mxref verify "$cases" answers --json report.json
assert_json report.json '.counts.checked == 5' '.counts.failed == 5'
