# shellcheck shell=sh source=tensor/faulty_kernels.sh
# `tensor check` solves for faults.
. "$SOURCE/suite/tensor/faulty_kernels.sh"

generate mxfp4 40,48,256 --narrow-scales
assert_operand_fault a_scale 8 'x[r * 5 + c]' "^A's scales .* a row stride of 5, not 8$"
assert_operand_fault a_scale 8 'x[i - c % 4]' "^A's scales .* block - block mod 4 .*serves them all"
assert_operand_fault b_scale 8 'x[c ? i - 1 : i]' "^B's scales .* block - 1 for block .a stale index"
assert_operand_fault a_scale 8 'x[r % 16 * 8 + int(c / 2)]' "^A's scales .* row mod 16 for row, and block / 2 for block"
assert_operand_fault b_scale 8 'x[i] + (c == 3 ? r * r % 7 % 3 : 0)' "^B's blocks had other scales.* all in block 3;"
assert_operand_fault b 128 'x[r * 112 + c]' "^B's elements .* a row stride of 224, not 256$"
assert_operand_fault b 128 'c % 16 == 15 ? x[i] % 16 : x[i]' '^the terms with k mod 32 = 31 were dropped$'
assert_operand_fault b 128 'x[i] - (x[i] % 16 == 5) - 16 * (int(x[i] / 16) == 5)' "^B's elements .* code 05 as 2, not 3$"

# Two faults at once.
map_bytes g/b.bin k/b.bin 128 'x[i] % 16 * 16 + int(x[i] / 16)'
map_bytes g/a_scale.bin k/a_scale.bin 8 'x[r * 8]'
run_kernel
assert_solved 'swapped nibbles'
assert_cause "^A's scales .* block 0 for every block"
assert_output_matches 'Together, that accounts for'

# Faults in the epilogue and the store.
reset_operands
run_kernel --alpha 0.369140625
assert_solved 'as if alpha was rounded to bf16' --alpha 0.37
run_kernel --alpha 1.005
assert_solved '^a constant factor: the products were multiplied by 1\.005$'
map_bytes g/expected.bin d.bin 192 'x[c % 64 < 32 ? i + 32 : i - 32]'
assert_solved '^outputs hold the values of other outputs, with column xor 8'
map_bytes g/expected.bin d.bin 192 'i % 256 < 192 ? x[int(i / 256) * 192 + i % 256] : 0'
assert_solved '^the result was stored with a row stride of 64, not 48'

# The worst mismatch is shown first: the last output has the opposite sign.
map_bytes g/expected.bin d.bin 192 'i == count - 1 ? (x[i] + 128) % 256 : i % 4 == 1 && r == 0 ? (x[i] + 16) % 256 : x[i]'
assert_tensor_status 1 check gemm g/a.safetensors g/b.safetensors d.bin --shape "$shape" --out f32 --json report.json
assert_json report.json '.worst | .row == 39 and .column == 47' '.error_sizes.sign == 1' '.mistakes[0].row == 0' '.causes == []'
assert_output_matches 'Sizes: 1 with the opposite sign, '
[ "$(mxref tensor check gemm g/a.safetensors g/b.safetensors d.bin --shape "$shape" --out f32 | grep -m1 -o '\[[0-9,]*\] got')" = '[39,47] got' ] ||
    fail 'the worst mismatch is not the first that is printed'

# Fewer outputs than blocks.
generate nvfp4 2,6,1024 --narrow-scales
assert_operand_fault b_scale 64 'x[c < 4 ? i : i - 4]' "^B's scales .* block - 4 for block .the previous tile"
assert_operand_fault b_scale 64 'x[i] - x[i] % 8' "^B's scales were decoded with their fraction ignored$"

generate nvfp4 2,8,64,64
assert_operand_fault b_scale 4 'x[i % 256]' "^B's scales .* matrix 0 for every matrix"

# An expert's scales start at the unpadded offset.
assert_tensor_status 0 gen gemm --format nvfp4 --shape "$shape" --swizzle nvidia --as raw -o g
map_bytes g/b_scale.bin k/b_scale.bin 4 'x[int(r / 64) * 256 + nvidia(r % 64, c, 512)]'
truncate -s 512 k/b_scale.bin
run_kernel
assert_solved "^B's scales .* an unpadded matrix stride of 256, not 512$"

# A swizzle's stride is unpadded: 5 blocks are padded to 8.
generate mxfp4 160,8,160
assert_tensor_status 0 gen gemm --format mxfp4 --shape "$shape" --swizzle nvidia --as raw -o g
map_bytes g/a_scale.bin k/a_scale.bin 5 'x[nvidia(r, c, 640)]'
truncate -s 800 k/a_scale.bin
run_kernel
assert_solved "^A's scales .* an unpadded row stride of 640 per tile of 128, not 1024$"

# Quantizers. check_quantizer SWIZZLE checks codes.bin and scales.bin.
check_quantizer() {
    assert_tensor_status 1 check quantize q/source.x.bin codes.bin --scales scales.bin --shape "$shape" --in f32 \
        --format mxfp4 --swizzle "$1" --json report.json
}
shape=128,256
assert_tensor_status 0 gen quantize --format mxfp4 --shape $shape --swizzle nvidia --as raw -o q
map_bytes q/expected.x.bin codes.bin 128 'x[i] % 16 * 16 + int(x[i] / 16)'
map_bytes q/expected.x_scale.bin scales.bin 512 'x[(c % 16 - c % 4) * 64 + int(c / 16) * 8 + r * 4 + c % 4]'
check_quantizer nvidia
assert_cause 'swizzled twice' '.unexplained == 0'
assert_cause 'swapped nibbles' '.unexplained == 0'

assert_tensor_status 0 gen quantize --format mxfp4 --shape $shape --as raw -o q
cp q/expected.x.bin codes.bin
map_bytes q/expected.x_scale.bin scales.bin 8 'i % 12 < 8 ? x[int(i / 12) * 8 + i % 12] : 0'
check_quantizer none
assert_cause '^the scales were stored with a row stride of 12, not 8$' '.unexplained == 0'
map_bytes q/expected.x_scale.bin scales.bin 8 'r < 100 ? x[i] : 0'
check_quantizer none
assert_cause '^the scales of the wrong blocks all hold 00' '.unexplained == 0'

map_bytes q/source.x.bin mapped_source.bin 1024 'x[r * 1000 + c]'
assert_tensor_status 0 quantize mapped_source.bin --shape $shape --in f32 --format mxfp4 -o actual.safetensors
assert_tensor_status 1 check quantize q/source.safetensors actual.safetensors --json report.json
assert_cause '^the source was read with a row stride of 250, not 256$' '.unexplained == 0'

# A fault in the values is no indexing fault.
cp q/expected.x_scale.bin scales.bin
map_bytes q/expected.x.bin codes.bin 128 'x[i] - (x[i] % 16 == 5)'
check_quantizer none
assert_json report.json '.causes == []'
