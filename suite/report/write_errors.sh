# shellcheck shell=sh source=support/shell.sh
# A full disk, a closed pipe or Ctrl-C loses no file, and never gives status 0.
. "$SOURCE/suite/support/shell.sh"

mxref gen encode --type e2m1 -o cases
cp cases original
for option in --json --junit --html; do
    assert_status 2 mxref verify cases --stored-outputs $option /dev/full
    assert_output_matches 'cannot write /dev/full: No space' '^PASS'
    assert_status 2 mxref verify cases $option ./cases
    assert_output_matches 'is an input'
    assert_status 2 mxref run decode $option missing/report -- touch started
    assert_output_matches 'cannot write missing/report'

    assert_status 0 mxref run decode $option report -- mxref eval
    assert_status 2 sh -c "ulimit -f 1; exec mxref run encode $option report -- mxref eval >/dev/null"
    ! grep -iq pass report || fail "a report that did not fit left the earlier pass"
done
[ ! -e started ] || fail "a run was started whose report could not be written"
cmp cases original || fail "an input was overwritten"
assert_status 2 sh -c 'mxref verify cases --stored-outputs >/dev/full'

# The report is written even if the reader of standard output exits before the run ends.
mxref run decode --json piped -- sh -c 'sleep 0.2; mxref eval' | true
assert_json piped '.verdict == "pass"'

assert_status 124 timeout -s INT 0.3 mxref run encode --count 1000000000 --json interrupted -- mxref eval
[ ! -e interrupted ] || fail "an interrupted run wrote a report"
[ -z "$(find . -name '*.part')" ] || fail "a partial file is left"
