# shellcheck shell=sh source=peers/peers.sh
# gguf's MXFP4 fails on its ties, its log2 and its wrapped scale, and matches its profile.
library=gguf
. "$SOURCE/suite/peers/peers.sh"

assert_peer_status 1 quantize --profile gguf
assert_peer_status 1 quantize --profile gguf --round rnz --level full
assert_json report.json 'all(.sections[].diagnosis.causes[]; "\(.fault) \(.alike)" | contains("ties-to-zero") | not)'
assert_peer_status 1 --format mxfp4 --in f32
for fault in ties-to-zero log2-in-f32 scale-wraps nonfinite-block-zeroed top-value-overflows \
    nan-scale-read-as-number minus-zero-lost; do
    assert_json report.json "any(.sections[].diagnosis.causes[]; .fault == \"$fault\")"
done
assert_json report.json 'all(.sections[].diagnosis.causes[]; (.fault // "") != "")'
assert_output_lacks '^ +inputs '
[ "$(wc -l <output)" -le 50 ] || fail "the report is longer than a screen"

assert_block_mismatch tie 01 02 '' 40800000 3f400000 # 4, 0.75
assert_block_mismatch scale 80 7f '' 40ffffff        # the float below 8
assert_block_mismatch scale-clamp ff 00 '' 00800000  # 2^-126

# Its decoders are correct except for the NaN scale and -0.
for format in mxfp4 nvfp4; do
    assert_peer_status 1 dequantize --format $format
    assert_violated_rules value nan-scale
    [ $format = mxfp4 ] && nan_scale='ff' || nan_scale='[7f]f'
    mxref gen dequantize --format $format --level full --inputs-only --beyond-f32 ieee |
        exclude_cases "^$nan_scale " | sed '/^[@#]/!s/ 08/ 00/g' >finite.cases
    assert_equals_model --cases finite.cases
done
