# shellcheck shell=sh source=tensor/faulty_kernels.sh
# Faults that depend on a position are localized, and get no name or condition from their values.
. "$SOURCE/suite/tensor/faulty_kernels.sh"

check_gemm() {
    assert_tensor_status 1 check gemm g/a.safetensors g/b.safetensors d.bin --shape "$shape" --out f32 --json report.json
}

# The sign of the low nibble of alternate bytes is lost.
generate mxfp4 40,48,256 --narrow-scales
assert_operand_fault b 128 'x[i] - 8 * (c % 2 == 1 && x[i] % 16 >= 8)' \
    "^B's elements with k mod 4 = 2 were decoded without their sign"

# No index map gives these rows.
assert_operand_fault a_scale 8 'x[r >= 8 && r < 19 ? i + 8 * 13 : r >= 30 ? i - 8 * 27 : i]' \
    "rows 8-18, columns 0-47 used A's of rows 21-31"
assert_cause "rows 30-39, columns 0-47 used A's of rows 3-12"

# Rows of NaN fit many faults of a dot product.
generate mxfp4 31,33,96
map_bytes g/a_scale.bin k/a_scale.bin 3 'r < 16 ? x[i] : 255'
run_kernel
check_gemm
assert_json report.json '[.sections[].diagnosis.causes[] | select(.fault != null and .fault != "")] == []'
assert_output_lacks 'only when'

# Every output is too high by under 2^-13 of its magnitude.
map_bytes g/expected.bin d.bin 132 'i % 4 == 1 && x[i] > 3 && x[i] < 252 ? x[i] + (x[i + 2] < 128 ? 1 : -1) * (1 + r * c % 3) : x[i]'
check_gemm
assert_output_lacks 'passes with --width'

# C has the leading dimension M, so most loads are outside it, and give zero.
generate mxfp4 65,8,64 --beta 1
map_bytes g/c.bin k/c.bin 32 'x[r * 260 + c]'
run_kernel --beta 1 --c k/c.bin:type=f32:shape=65,8
assert_solved '^C was read with a row stride of 65, not 8' --beta 1 --c g/c.safetensors

# assert_amax_fault EXPRESSION CAUSE: block b of row r holds one value, 2^(4 get_level(r, b) - 127).
# Its scale is that of the level EXPRESSION, under which the value is 4 (code 6) or rounds to zero.
assert_amax_fault() {
    awk 'function get_level(r, b) { return 20 + (r * r * 7 + b * b * 5 + r * b) % 23 }
        function get_max(x, y) { return x > y ? x : y }
        BEGIN {
            for (r = 0; r < 32; r++) for (b = 0; b < 8; b++) {
                level = '"$1"'
                printf "%c", 4 * level - 2 >"scales.bin"
                for (lane = 0; lane < 32; lane++) printf "%c%c%c%c", 0, 0, 0, lane ? 0 : 2 * get_level(r, b) >"source.bin"
                for (i = 0; i < 16; i++) printf "%c", i == 0 && level == get_level(r, b) ? 6 : 0 >"codes.bin"
            }
        }'
    assert_tensor_status 1 check quantize source.bin codes.bin --scales scales.bin --shape 32,256 --in f32 \
        --format mxfp4 --swizzle none --json report.json
    assert_cause "$2" '.unexplained == 0'
}
assert_amax_fault 'get_max(get_level(r, b), get_level(r, b - b % 2))' '^the amax of each odd block includes the previous block$'
assert_output_matches 'only in blocks that are 1 modulo 2'
assert_amax_fault 'get_max(get_level(r, b), get_level(r, b + (b < 7)))' '^the amax of each block includes the next block$'
assert_amax_fault 'get_max(get_level(r - r % 2, b), get_level(r - r % 2 + 1, b))' '^the blocks of each 2 rows share one amax$'

# This seed gives an inexact tensor scale. Every order passes, and a scale cut to bf16 fails.
assert_tensor_status 0 gen quantize --format nvfp4 --in bf16 --shape 33,320 --seed 2 --as raw -o q
for order in exact torchao triton modelopt; do
    assert_tensor_status 0 quantize q/source.safetensors --format nvfp4 --order $order -o actual.safetensors
    assert_tensor_status 0 check quantize q/source.safetensors actual.safetensors
done
map_bytes q/expected.x_scale_2.bin tensor_scales.bin 4 'c < 2 ? 0 : x[i]'
assert_tensor_status 1 check quantize q/source.safetensors \
    q/expected.x.bin:scales=q/expected.x_scale.bin:global-scale=tensor_scales.bin --shape 33,320 --format nvfp4 --swizzle none --json report.json
assert_cause '^the blocks fit the tensor scale that the amax gives' '.unexplained == 0'
