# shellcheck shell=sh source=peers/peers.sh
# From 0.19 on, torchao's FLOOR and CEIL pass outright.
library=torchao
. "$SOURCE/suite/peers/peers.sh"
require_checkout TORCHAO "${TORCHAO:-}"

for level in smoke full; do
    assert_passes --level $level
    assert_answered_sections 15
    assert_passes --level $level --profile torchao
    assert_answered_sections 15
done
assert_passes quantize --scale ceil --level full --profile torchao
assert_answered_sections 10
for tensor in no yes; do
    assert_passes --format nvfp4 --tensor-scale $tensor --level full --profile torchao
    assert_answered_sections 3
done

assert_block_mismatch scale ff fd scale=even 7f7fffff  # the maximum rounds to Inf
assert_block_mismatch scale 00 01 scale=rceil 01400001 # 6 x 2^-127 and an ulp: the quotient is subnormal
