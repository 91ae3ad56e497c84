# shellcheck shell=sh source=peers/peers.sh
# MLX's NVFP4 on the CPU is order=mlx.
library=mlx
. "$SOURCE/suite/peers/peers.sh"

for tensor in no inverse; do
    assert_passes quantize --format nvfp4 --tensor-scale $tensor --profile mlx --count 20000
    assert_answered_sections 3
    for out in f32 bf16 f16; do
        assert_passes dequantize --format nvfp4 --tensor-scale $tensor --out $out --order mlx --count 5000
    done
done
assert_passes dequantize --format nvfp4 --tensor-scale inverse --count 5000
# The stimulus distinguishes the orders.
assert_peer_status 1 quantize --format nvfp4 --tensor-scale inverse --in bf16 --order mlx-metal
assert_peer_status 1 dequantize --format nvfp4 --tensor-scale inverse --order te
