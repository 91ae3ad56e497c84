# shellcheck shell=sh source=peers/peers.sh
# microxcaling fails on its log2, and matches its profile.
library=microxcaling
. "$SOURCE/suite/peers/peers.sh"
require_checkout MICROXCALING "${MICROXCALING:-}"

assert_peer_status 1 quantize
assert_answered_sections 12
# A cause has one rule, and the log2 faults also explain the scale-clamp violations.
assert_violated_rules scale subnormal
assert_block_mismatch scale 80 7f '' 40ffffff              # the float below 8
assert_block_mismatch scale-clamp 01 00 '' 017fffff        # the float below 2^-124
assert_block_mismatch subnormal 01 00 '' 40800000 3e7fffff # 4, the float below 0.25

for in in f32 bf16; do
    assert_peer_status 1 quantize --in $in --profile microxcaling
    assert_violated_rules scale subnormal
    assert_json report.json "any(.sections[].diagnosis.causes[]; .fault == \"log2-in-$in\")"
done
assert_peer_status 1 quantize --in f64 --profile microxcaling
assert_violated_rules scale scale-clamp subnormal
