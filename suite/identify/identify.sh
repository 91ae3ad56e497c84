# shellcheck shell=sh source=support/shell.sh
# identify dot names matching presets, lists undetermined keys, and saves a profile only on an exact
# match. It has no JSON report, so these tests read its text.
. "$SOURCE/suite/support/shell.sh"

assert_status 0 mxref identify dot --a e4m3 --addend yes --save-profile ada -- mxref eval --acc ada
assert_output_matches 'step=16 window=13 keep=13 sum-round=rtz' 'same answers: ada$' 'window-floor .* none' 'pass with width=14'
assert_status 0 mxref run --profile ada --seed 5 -- mxref eval --acc ada
for one_more_bit in "--window 14" "--keep 14"; do
    # shellcheck disable=SC2086 # a list of words
    assert_status 1 mxref run --profile ada -- mxref eval --acc ada $one_more_bit
done

# One block of MXFP4 with no addend cannot distinguish the presets, and the report says so.
assert_status 0 mxref identify dot --a mxfp4 --length 32 -- mxref eval --acc blackwell-fp4
assert_output_matches 'same answers: .*blackwell-fp4' 'window +[0-9]+\.\.72 exact'

# A plug-in, and an offline DUT.
assert_status 0 mxref identify dot --a mxfp6-e3m2 --length 32 --plugin "$BUILD/example-plugin.so"
mxref identify dot --a nvfp4 --length 64 --addend yes --probes probes
mxref eval probes --acc blackwell-fp4 >answers
assert_status 0 mxref identify dot --probes probes --answers answers --save-profile offline
assert_output_matches 'group=16 window=35' 'same answers: blackwell-fp4$'
assert_status 0 mxref identify dot --a nvfp4 --length 64 --addend yes --answers answers --save-profile regenerated
cmp offline regenerated

# One corrupted answer, among the probes or the held-out cases, prevents any match.
for line in 20 "$(($(wc -l <answers) - 5))"; do
    sed "${line}s/.*/3f812345/" answers >corrupted
    assert_status 1 mxref identify dot --probes probes --answers corrupted --save-profile unmatched
    assert_output_matches 'none fits'
    [ ! -f unmatched ] || fail "a profile was saved without a match"
done

sed '$d' answers >short
assert_status 2 mxref identify dot --probes probes --answers short
assert_status 2 mxref identify dot --length 8 -- sed '/^@/d; s/.*/-/'
assert_output_matches 'no probe was answered'
assert_status 2 mxref identify dot --a e4m3 --length 8 --out fixed43.18 -- mxref eval
