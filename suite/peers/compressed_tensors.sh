# shellcheck shell=sh source=peers/peers.sh
# compressed-tensors' NVFP4 is order=ct.
library=compressed_tensors
. "$SOURCE/suite/peers/peers.sh"

for tensor in no inverse; do
    assert_passes quantize --format nvfp4 --tensor-scale $tensor --order ct --zero-scale 20 --count 10000
    assert_answered_sections 3
    assert_passes dequantize --format nvfp4 --tensor-scale $tensor --order ct --out bf16 --count 5000
done
# The stimulus distinguishes the orders.
assert_peer_status 1 quantize --format nvfp4 --tensor-scale inverse --in bf16 --order nvidia
