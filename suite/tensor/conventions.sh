# shellcheck shell=sh source=tensor/builders.sh
# Layouts that names, metadata or sizes imply. The arrays are built from each library's formula.
. "$SOURCE/suite/tensor/builders.sh"

# write_scales ROWS COLUMNS SIZE OFFSET_EXPRESSION: scale (r,c) at that offset, in awk's syntax.
write_scales() {
    awk "BEGIN { for (r = 0; r < $1; r++) for (c = 0; c < $2; c++) code[$4] = 48 + (5 * r + c) % 31
        for (i = 0; i < $3; i++) printf \"%c\", code[i] + 0 }"
}

# write_expected FORMAT ROWS COLUMNS BLOCK: the files `elements`, and `expected` from row-major scales.
write_expected() {
    repeat_bytes $(($2 * $3 * $4 / 8)) 21 43 a5 7f >elements
    write_scales "$2" "$3" $(($2 * $3)) "r * $3 + c" >row_major_scales
    assert_tensor_status 0 dequantize elements --format "$1" --shape "$2,$(($3 * $4))" --scales row_major_scales \
        --swizzle none -o expected.bin
}

nvidia_offset='(int(r / 128) * 2 + int(c / 4)) * 512 + r % 32 * 16 + int(r % 128 / 32) * 4 + c % 4'

# transformers and DeepSeek.
write_expected mxfp4 4 2 32
for name in l.weight_scale_inv l.scale; do
    build_safetensors x.safetensors {} l.weight:I8:4,32:elements $name:F8_E8M0:4,2:row_major_scales
    assert_values x.safetensors expected.bin
done
assert_refused 'does not write it' quantize expected.bin:type=f32:shape=4,64 --format mxfp4 \
    --convention transformers -o out.safetensors

# torchao swizzles two matrices of 100 rows as one of 200. The size is the same either way.
write_expected nvfp4 200 8 16
write_scales 200 8 2048 "$nvidia_offset" >scales
build_safetensors x.safetensors '{"l.weight":"{\"_data\":{\"is_swizzled_scales\":true}}"}' \
    l._weight_qdata:U8:2,100,64:elements l._weight_scale:F8_E4M3:2,32,32:scales
assert_values x.safetensors expected.bin
assert_refused 'torchao does not support this layout' quantize expected.bin:type=f32:shape=2,100,128 \
    --format nvfp4 --convention torchao --swizzle nvidia -o out.safetensors

# ComfyUI, by its descriptor array or its metadata.
repeat_bytes 3200 12 34 5a f7 >swapped
write_bytes 00 00 80 3f >one
printf '{"format": "nvfp4"}' >descriptor
layers='"_quantization_metadata":"{\"layers\":{\"l\":{\"format\":\"nvfp4\"}}}"'
set -- m.l.weight:U8:200,64:swapped m.l.weight_scale:F8_E4M3:256,8:scales m.l.weight_scale_2:F32::one \
    m.wide.weight:F32:200,128:expected.bin
build_safetensors array.safetensors {} "$@" m.l.comfy_quant:U8:19:descriptor
build_safetensors metadata.safetensors "{$layers}" "$@"
assert_tensor_status 0 quantize expected.bin:type=f32:shape=200,128 --format nvfp4 -o default.safetensors
for file in array.safetensors metadata.safetensors; do
    assert_values $file:m.l expected.bin
    # Its layout still applies to a copied tensor, and not to a converted one.
    assert_tensor_status 0 quantize $file --format nvfp4 --convention modelopt -o mixed.safetensors
    assert_values mixed.safetensors:m.l expected.bin
    assert_same_values mixed.safetensors:m.wide default.safetensors
    assert_tensor_status 0 dequantize $file -o wide.safetensors
    assert_status 1 grep -aE 'comfy_quant|_quantization_metadata' wide.safetensors
done
printf '{"format": "other"}' >descriptor
build_safetensors x.safetensors {} "$@" m.l.comfy_quant:U8:19:descriptor
assert_refused "m.l.comfy_quant', the format is 'other'" dequantize x.safetensors:m.l -o out.npy
build_safetensors x.safetensors "{$layers,\"quantization_config\":\"modelopt\"}" "$@"
assert_refused 'specify --swizzle and --packing' dequantize x.safetensors:m.l -o out.npy
assert_values x.safetensors:m.l expected.bin --swizzle nvidia --packing swapped

# Release 1.0.0 wrote NVFP4 in gfx1250 tiles of 32x4, under this metadata.
write_expected nvfp4 32 8 16
write_scales 32 8 256 'int(c / 4) * 128 + r * 4 + c % 4' >scales
layout=type=nvfp4:shape=32,128:block=16:axis=-1:packing=pairs:swizzle=gfx1250:shuffle=none:pad=1
build_safetensors released.safetensors "{\"format\":\"pt\",\"mxref:w\":\"$layout\"}" \
    w:U8:32,64:elements w_scale:F8_E4M3:256:scales
assert_values released.safetensors expected.bin
assert_values released.safetensors expected.bin --swizzle gfx1250

# AITER's tiles for NVFP4 are 32x8, and a new file records that.
write_expected nvfp4 64 16 16
write_scales 64 16 1024 '(int(r / 32) * 2 + int(c / 8)) * 256 + r % 32 * 8 + c % 8' >scales
build_safetensors x.safetensors {} w:U8:64,128:elements w_scale:F8_E4M3:64,16:scales
assert_values x.safetensors expected.bin --swizzle gfx1250
for pair in nvfp4:32x8 mxfp4:32x4; do
    set -- quantize expected.bin:type=f32:shape=64,256 --format "${pair%:*}"
    assert_tensor_status 0 "$@" --swizzle gfx1250 -o tiled.safetensors
    assert_status 0 grep -a ":swizzle=gfx1250-${pair#*:}:" tiled.safetensors
    assert_tensor_status 0 "$@" -o default.safetensors
    assert_same_values tiled.safetensors default.safetensors
done

# Triton pads each expert's rows to 32. At 128 rows the size also matches AITER with a code per byte.
write_expected mxfp4 128 16 32
write_scales 128 16 2048 \
    '(int(r / 32) * 2 + int(c / 8)) * 256 + c % 4 * 64 + r % 16 * 4 + int(c % 8 / 4) * 2 + int(r % 32 / 16)' >scales
for shapes in 128,256:4,512 128,256:128,16 128,256:2048 2,64,256:2,2,512; do
    build_safetensors x.safetensors {} "w:U8:${shapes%:*}:elements" "w_scale:U8:${shapes#*:}:scales"
    assert_values x.safetensors expected.bin --swizzle amd --format mxfp4
done
cat elements elements >all_elements
cat scales scales >all_scales
build_safetensors x.safetensors {} w:U8:256,256:all_elements w_scale:U8:512,8:all_scales
assert_refused "transpose of Triton's tiles" dequantize x.safetensors --swizzle amd --format mxfp4 -o out.npy

# compressed-tensors packs MXFP6 densely: the codes 01 12 23 3c are the bytes 81 34 f2.
repeat_bytes 8 81 34 f2 >elements
write_bytes 7f >scales
repeat_bytes 8 00 00 00 3e 00 00 20 40 00 00 c0 be 00 00 c0 c0 >expected.bin
build_safetensors x.safetensors {} l.weight_packed:U8:1,24:elements l.weight_scale:U8:1,1:scales
assert_values x.safetensors expected.bin
assert_tensor_status 0 quantize expected.bin:type=f32:shape=1,32 --format mxfp6-e2m3 --convention compressed-tensors -o out.safetensors
cat elements scales >data
tail -c 25 out.safetensors | assert_status 0 cmp - data
