# shellcheck shell=sh source=support/shell.sh
# The default run passes a dot unit in hardware style, and fails it with each of its faults.
. "$SOURCE/suite/support/shell.sh"
unit=$BUILD/suite/gen/faulty_dot

assert_status 0 mxref run dot -- "$unit" NO_FAULT
assert_output_matches '^PASS: .* 0 noted, 0 skipped'
assert_status 0 mxref run dot --format nvfp4 --tensor-scale no -- "$unit" NO_FAULT

"$unit" --list >faults
[ "$(wc -l <faults)" -ge 50 ] || fail "the unit lists fewer than 50 faults"
undetected=
while read -r fault format length addend; do
    status=0
    mxref run dot --format "$format" --length "$length" --addend "$addend" --no-diagnosis --no-shrink \
        -- "$unit" "$fault" >output 2>&1 || status=$?
    [ "$status" = 1 ] || undetected="$undetected $fault (status $status)"
done <faults
[ -z "$undetected" ] || fail "the default run does not fail:$undetected"
