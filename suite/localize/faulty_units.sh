# shellcheck shell=sh source=support/shell.sh
# Faults that are in no catalogue are described by their effect and their conditions.
. "$SOURCE/suite/support/shell.sh"

plugin=$BUILD/suite/localize/.libs/faulty_units.so

# assert_description FAULT ARGUMENTS PATTERN...
assert_description() {
    # shellcheck disable=SC2086 # ARGUMENTS is a list
    assert_status 1 env FAULT="${1#+}" mxref run $2 --no-shrink --plugin "$plugin"
    shift 2
    assert_output_matches "$@"
}

set -f
grep -E "^\\+${ALL_UNITS:+|^[a-z]}" "$SOURCE/suite/localize/expected_descriptions" >selected
while read -r line; do
    # shellcheck disable=SC2086 # split at each bar
    (IFS='|' && set -- $line && unset IFS && assert_description "$@")
done <selected

# A scale register that reloads only with the elements. Each pair of cases shares a's elements.
awk 'BEGIN { print "@ dot a=mxfp8-e4m3 block=2 length=2"
    for (i = 0; i < 40; i++) printf "%02x %02x 38 7f %02x 40\n", 100 + i * 7 % 50, 48 + int(i / 2), 56 + i * 5 % 11 }' >gated.cases
assert_description dot-scale-gated '--cases gated.cases' '20 \(100%\) scale-not-reloaded'

# Each pair of classes in lane 0 and lane 1, under several scales.
awk 'BEGIN { print "@ dot a=mxfp8-e5m2 block=2 length=2"; count = split("00 01 3c 7c 7f", codes)
    for (i = 0; i < count ^ 4; i++) printf "%02x %s %s 7f %s %s\n", 120 + i % 7, codes[i % 5 + 1],
        codes[int(i / 5) % 5 + 1], codes[int(i / 25) % 5 + 1], codes[int(i / 125) + 1] }' >classes.cases
assert_description dot-inf-over-nan '--cases classes.cases' 'is Inf instead of NaN' 'only when .*a product is Inf' 'an element is NaN'
assert_description dot-nan-xor '--cases classes.cases' '\(100%\) element-nan-flags-xored'
assert_description dot-inf-subnormal '--cases classes.cases' 'is NaN instead of Inf' 'a lane multiplies subnormal in a by Inf in b'

# A fixed-point sum wider than 64 bits, whose every third answer is that of the previous case.
mxref gen dot --a mxfp4 --length 45 --out fixed80.20 --addend yes --nan-flag yes --count 400 -o fixed.cases
mxref eval fixed.cases | awk '{ print NR % 3 ? $0 : previous; previous = $0 }' >stale
assert_status 1 mxref verify fixed.cases stale
assert_output_matches 'the answer is right for all inputs taken from the previous case'

# The description is in the JSON report, and shards that agree add their counts.
export FAULT=decode-top-binade
for shard in 1 2; do
    assert_status 1 mxref run decode --type e5m2 --shard $shard/2 --plugin "$plugin" --json shard$shard.json
done
assert_status 1 mxref merge shard1.json shard2.json --json merged.json
assert_output_matches '^    effect    the answer is 2\^-16 times the right one$' '^    only when the magnitude'
assert_json merged.json '.sections[0].diagnosis.causes[0].description | .conditions[0].outcomes.failed == .outcomes.failed and .outcomes.failed > 0'

# A case whose lanes are all listed has its inputs printed only with --verbose.
export FAULT=dot-ones-complement
assert_status 1 mxref run dot --a mxfp8-e4m3 --length 32 --addend no --plugin "$plugin"
assert_output_lacks '^    inputs'
assert_status 1 mxref run dot --a mxfp8-e4m3 --length 32 --addend no --plugin "$plugin" --verbose
assert_output_matches '^    inputs'

# A cause's example has no other cause, although the error is larger under a NaN scale.
assert_description dequantize-two-faults 'dequantize --format mxfp4 --json report.json' 'nan-scale-read-as-number'
assert_json report.json '[.sections[].diagnosis.causes[] | select(.fault == "minus-zero-lost").case.expected] == ["80000000"]'

# Zeros that differ in sign are printed with their signs.
printf '@ decode type=e2m1\n08 : 00000000\n' >minus_zero.cases
assert_status 1 mxref verify minus_zero.cases
assert_output_matches 'the answer is \+0 instead of -0'
