# shellcheck shell=sh source=support/shell.sh
# mxref coverage reports missed points and surviving mutants. It has no JSON report, so this
# matches its text. `make check-strength` runs it on the whole smoke level.
. "$SOURCE/suite/support/shell.sh"

assert_status 0 mxref coverage --list
[ "$(grep -c '^fault ' output)" -ge 60 ] || fail "the catalogue has fewer than 60 faults"

mxref gen --format mxfp4 --in bf16 --length 32 -o smoke.cases
mxref gen encode --type e4m3 --in f32 --overflow ovf >>smoke.cases
assert_status 0 mxref coverage smoke.cases --count 2000
assert_output_matches '^In all: ([0-9]+) of \1 coverage points, ([0-9]{5,}) of \2 known faults'

# Every E2M1 value, and no tie: 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
echo '@ encode type=e2m1' >exact.cases
printf '%s\n' 0 3f000000 3f800000 3fc00000 40000000 40400000 40800000 40c00000 >>exact.cases
assert_status 0 mxref coverage exact.cases --verbose
assert_output_matches 'misses 42 of 42 boundary points \(rule tie\)' 'misses 8 of 16 exact-value points.* code 00 -' \
    'misses fault ties-away:' 'misses fault truncates:'
assert_output_lacks 'misses fault (encode-bias by=1|result-bit-stuck-low bit=[012]):'

# 2.5 lies between codes 04 and 05, so it kills ties-away but not ties-to-zero.
echo 40200000 >>exact.cases
assert_status 0 mxref coverage exact.cases --verbose
assert_output_matches 'misses 41 of 42 boundary' 'misses fault ties-to-zero:'
assert_output_lacks 'misses fault ties-away:|code 04 \+ tie'

mxref gen quantize --format mxfp4 --in bf16 | sed 's/ cases=[0-9]*//; /^[@#]/!s/^[0-9a-f]*/0000/' >zero_lane.cases
assert_status 0 mxref coverage zero_lane.cases --verbose
assert_output_matches 'misses fault lane-skipped lanes=0:' 'lane-maximum points.*: lane 0 \+; lane 0 -$'

: >empty
assert_status 2 mxref coverage empty
assert_output_matches 'empty has no cases'
