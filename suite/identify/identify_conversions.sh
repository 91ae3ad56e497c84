# shellcheck shell=sh source=support/shell.sh
# identify infers a converter's keys, lists undetermined ones, and saves a profile only on an exact
# match. It has no JSON report, so these tests read its text.
. "$SOURCE/suite/support/shell.sh"

# The example shares no code with the library: it follows MX 1.1 and each section's overflow.
assert_status 0 mxref identify quantize --in bf16 -- example-filter
assert_output_matches '^round=rne overflow=sat scale=floor spec=1.1 flush=no zero-sign=keep int8-min=-127 zero-scale=00'
assert_status 0 mxref identify encode --in bf16 --plugin "$BUILD/example-plugin.so"
assert_output_matches '^round=rne flush=no ' "takes overflow from each section"
assert_status 0 mxref identify decode -- mxref eval --flush in --nan 7fc12345
assert_output_matches 'flush=in nan=7fc12345'

# A threshold is narrowed to one ulp by further probe rounds; offline, by a second file of probes.
fp4_shape='quantize --format mxfp4 --in f32'
dut_options='--scale threshold --threshold 1.2345678'
# shellcheck disable=SC2086 # lists of words
{
    assert_status 0 mxref identify $fp4_shape --save-profile live -- mxref eval $dut_options
    assert_output_matches 'scale=threshold .*threshold=1.2345678 ' 'threshold +1.234567762..1.23456788$'
    assert_status 0 mxref run quantize --profile live -- mxref eval $dut_options
    assert_status 1 mxref run quantize --profile live -- mxref eval --scale threshold --threshold 1.2345679
    mxref identify $fp4_shape --probes probes
    mxref eval probes $dut_options >answers
    assert_status 0 mxref identify quantize --probes probes --answers answers
    assert_output_matches 'only bracketed'
    sed -n 's/.*again with --between \(.*\)\.\./\1 /p' output |
        awk '$1 < 1.2345678 && 1.2345678 < $2 && $2 - $1 <= 0.001 { found = 1 } END { exit !found }'
    mxref identify $fp4_shape --between 1.23456..1.23457 --probes narrow_probes
    mxref eval narrow_probes $dut_options >answers
    assert_status 0 mxref identify quantize --probes narrow_probes --answers answers --save-profile offline
    cmp live offline

    # Rules that are equivalent in this format are both named.
    assert_status 0 mxref identify $fp4_shape -- mxref eval --scale adjusted
    assert_output_matches 'scale +even adjusted$'

    # One corrupted scale prevents any match, and no profile is saved.
    mxref eval probes --round rtz | sed '2000s/^../33/' >corrupted
    assert_status 1 mxref identify quantize --probes probes --answers corrupted --save-profile unmatched
    assert_output_matches 'none fits: the nearest miss gets 1 of' 'with --round rtz'
    [ ! -f unmatched ] || fail "a profile was saved without a match"
}

# Captured cases that hold no tie cannot distinguish the tie rules.
printf '@ encode type=e2m1\n3f99999a : 02\n3fb33333 : 03\nbf99999a : 0a\n' >captured
assert_status 0 mxref identify encode --cases captured
assert_output_matches 'round +rne rna rnz$'

# A choice that no key describes stays free: here, which NaN depends on the payload.
printf '@ encode type=e5m2\n7fa00000 : 7d\n7fc00000 : 7e\n' >captured
assert_status 0 mxref identify encode --cases captured
assert_output_matches '^#   which NaN$'
assert_output_lacks ' nan='

# No single profile has a different rule for each format, so the report gives each section's keys.
mxref gen quantize --format mxfp4 --in bf16 --scale rceil >mixed
mxref gen quantize --format mxfp8-e4m3 --in bf16 --round rtz >>mixed
assert_status 0 mxref identify quantize --cases mixed
assert_output_matches "takes round from each" "takes scale from each"
sed 's/scale=rceil/scale=floor/' mixed >mislabelled
assert_status 1 mxref identify quantize --cases mislabelled
assert_output_matches 'none fits' 'fits round=rne scale=rceil' 'fits round=rtz overflow=sat scale=floor'

assert_status 2 mxref identify encode -- sed '/^@/d; s/.*/-/'
assert_output_matches 'no probe was answered'
assert_status 2 mxref identify quantize --between 1.7..1.6 -- mxref eval
assert_status 2 mxref identify encode --between 1.5..1.6 -- mxref eval
assert_status 2 mxref identify quantize --block 4096 -- mxref eval
assert_status 2 mxref identify -- mxref eval

# Every built-in profile is valid for every operation and format.
mxref identify --profiles >profiles
grep -q '^torchao  *order=torchao' profiles
while read -r name _; do
    assert_status 0 mxref gen --profile "$name" --count 1
    assert_status 0 mxref gen --profile "$name" --count 1 --format nvfp4
done <profiles
