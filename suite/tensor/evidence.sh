# shellcheck shell=sh source=tensor/faulty_kernels.sh
# `tensor check` names a cause where the outputs select it, and names none where they do not.
. "$SOURCE/suite/tensor/faulty_kernels.sh"

# check_result [OPTIONS...]: d.bin fails against the operands in g.
check_result() {
    assert_tensor_status 1 check gemm g/a.safetensors g/b.safetensors d.bin --shape "$shape" --out f32 "$@" --json report.json
}

assert_no_cause() {
    assert_json report.json '.causes == []'
    assert_output_matches 'Check a larger shape'
}

# A bias that alpha multiplies. One output fits any factor, and seven select the fault.
for shape in 1,1,32 1,7,2080; do
    generate mxfp4 $shape --alpha 0.5 --bias
    run_kernel --alpha 0.5 --c "g/bias.bin:type=f32:shape=1,$(echo "$shape" | cut -d, -f2)" --beta 0.5
    check_result --alpha 0.5 --bias g/bias.safetensors
    [ "$shape" != 1,1,32 ] || assert_no_cause
done
assert_cause '^the bias was multiplied by 0.5, .*before alpha$'

# One Inf, which an f16 accumulator would give too.
generate nvfp4 3,5,33
cp g/expected.bin d.bin
patch_bytes d.bin 24 00 00 80 7f
check_result
assert_no_cause

# Outputs that are all NaN do not show an overflow. They point to padding only if it holds NaN.
generate mxfp4 40,48,96
map_bytes g/expected.bin d.bin 4 255
check_result
assert_no_cause
generate mxfp4 130,140,96 --swizzle nvidia --poison
map_bytes g/expected.bin d.bin 4 255
check_result
assert_cause "as if the scales' padding past the K tail was read"
assert_json report.json '.causes | length == 1'

# With one row, a kernel that ignores the swizzle reads that padding too.
generate nvfp4 1,9,160 --swizzle nvidia --poison
map_bytes g/expected.bin d.bin 4 255
check_result
assert_cause '^several faults fit'
assert_cause 'A was read with no swizzle of scales'

# The short last block's scales are 00, or 1.
generate mxfp8-e4m3 3,5,33
assert_operand_fault a_scale 2 'c == 1 ? 0 : x[i]' '^a dropped term: k = 32'
generate mxfp8-e4m3 9,10,300 --narrow-scales
assert_operand_fault b_scale 10 'c == 9 ? 127 : x[i]' "^B's scales of block 9, the K tail, were read as 1"

# Slices of K that each read the first scales. On the whole range, the largest error hides others.
assert_operand_fault b_scale 10 'x[i - c + c % 5]' "^B's scales were read with block mod 5 for block$"
generate mxfp4 12,12,256
assert_operand_fault a_scale 8 'x[i - c % 4]' "^A's scales .* or with a similar map: .*--narrow-scales"

# Thresholds.
generate mxfp4 40,48,256 --narrow-scales
assert_operand_fault b_scale 8 'x[i] < 113 ? 0 : x[i]' "^B's scales were read as 5.87747e-39 where they are .* or less$"
generate nvfp4 40,48,256
assert_operand_fault b_scale 16 'x[i] > 96 ? 96 : x[i]' "^B's scales were read as 32 where they are .* or more$"

# An accumulator that is not cleared: C holds the outputs of the 16 rows before.
generate nvfp4 64,48,64 --narrow-scales
cp g/expected.bin d.bin
add_previous_tile() {
    { head -c $((16 * 192)) /dev/zero && head -c $((48 * 192)) d.bin; } >c.bin
    run_kernel --c c.bin:type=f32:shape=64,48
}
add_previous_tile
assert_solved '^outputs also hold the sums of other outputs, with row - 16'
add_previous_tile
add_previous_tile
assert_solved 'not cleared between tiles'

# Small errors in a few rows are not an accumulator's.
generate mxfp4 64,48,64
map_bytes g/expected.bin d.bin 192 'r >= 56 && i % 4 == 1 ? (x[i] + i * i % 7) % 256 : x[i]'
check_result
assert_output_lacks 'passes with --width'

# A factor of 1.05 under a long K.
shape=12,12,7168
assert_tensor_status 0 gen gemm --a bf16 --b nvfp4 --shape $shape -o g
assert_tensor_status 0 gemm g/a.safetensors g/b.safetensors --alpha 1.05 -o d.bin
assert_solved '^a constant factor: the products were multiplied by 1\.05$'

# Quantizers. check_quantizer OPTIONS... checks codes.bin and scales.bin.
check_quantizer() {
    assert_tensor_status 1 check quantize q/source.x.bin codes.bin --scales scales.bin --shape "$shape" --in f32 \
        "$@" --json report.json
}

# The last nibble of an odd row is never written.
shape=40,75
assert_tensor_status 0 gen quantize --format mxfp4 --shape $shape --as raw -o q
cp q/expected.x_scale.bin scales.bin
map_bytes q/expected.x.bin codes.bin 38 'c == 37 ? 0 : x[i]'
check_quantizer --format mxfp4 --swizzle none
assert_cause '^the last element of each row, k = 74, has code 00'

# The short last block runs on into the next row: rows of 96 elements that start 75 apart.
truncate -s $((40 * 384)) q/source.x.bin
map_bytes q/source.x.bin long_rows.bin 384 'x[r * 300 + c]'
assert_tensor_status 0 quantize long_rows.bin --shape 40,96 --in f32 --format mxint8 -o q.safetensors
assert_tensor_status 1 check quantize q/source.safetensors q.safetensors:shape=40,75:pad=32 --json report.json
assert_cause '^the amax of the short last block includes the start of the next row$' '.unexplained == 0'

# A swizzle's stride is unpadded: row 32's scale is at offset 32, not 256.
shape=33,32
assert_tensor_status 0 gen quantize --format mxfp4 --shape $shape --swizzle amd --as raw -o q
cp q/expected.x.bin codes.bin
map_bytes q/expected.x_scale.bin scales.bin 1 'i == 32 ? x[256] : i == 256 ? 0 : x[i]'
check_quantizer --format mxfp4 --swizzle amd
assert_cause 'unpadded row stride of 32 per tile of 32, not 256'

# The tensor scale is that of the amax 40960, which omits the last value.
assert_tensor_status 0 gen quantize --format nvfp4 --shape 8,512 -o q
assert_tensor_status 0 quantize q/source.safetensors --format nvfp4 --global-scale 15.2380952 -o q.safetensors
assert_tensor_status 2 check quantize q/source.safetensors q.safetensors
assert_output_matches 'the first at \[7,496\].*t is that of the smaller amax in the block at'

# The awkward shapes have tensor scales with low bits, whatever the result's type.
for out in f32 bf16; do
    assert_tensor_status 0 gen gemm --format nvfp4 --shape awkward --out $out --as raw -o awkward
    set -- awkward/35x37x64/a.safetensors awkward/35x37x64/b.safetensors
    assert_tensor_status 0 gemm "$@" --acc f32-chain --out $out -o d.safetensors
    assert_tensor_status 0 check gemm "$@" d.safetensors
    map_bytes awkward/35x37x64/b_scale_2.bin truncated.bin 4 'c < 2 ? 0 : x[i]'
    assert_tensor_status 0 gemm "$1" "$2:global-scale=truncated.bin" --out $out -o d.safetensors
    assert_tensor_status 1 check gemm "$@" d.safetensors --json report.json
    assert_cause 'factor'
done
