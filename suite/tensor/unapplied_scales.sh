# shellcheck shell=sh source=tensor/builders.sh
# No command uses or copies a narrow tensor without an array that looks like its scale.
. "$SOURCE/suite/tensor/builders.sh"

repeat_bytes 64 38 >e4m3_ones
repeat_bytes 32 22 >e2m1_ones
repeat_bytes 64 00 00 80 3f >f32_ones
repeat_bytes 64 00 00 00 40 >f32_twos
write_bytes 00 00 00 40 >f32_two
cat f32_two f32_two >f32_pair
write_bytes 80 80 >e8m0_twos
write_bytes 80 >e8m0_two
wide=other.weight:F32:2,32:f32_ones
build_safetensors wide.safetensors {} l.weight:F32:2,32:f32_twos $wide

# assert_refused_everywhere FILE TENSOR SCALE_ARRAY
# shellcheck disable=SC2086 # a list of arguments
assert_refused_everywhere() {
    while read -r arguments; do
        assert_refused "'$3'" $arguments
    done <<END
list $1
list $1:$2
dequantize $1 -o out.safetensors
dequantize $1:$2 -o out.npy
quantize $1 --format mxfp4 -o out.safetensors
quantize $1 --format mxfp4 --tensor other.weight -o out.safetensors
quantize $1:$2 --format mxfp4 -o out.safetensors
gemm $1:$2 $1:other.weight -o out.npy
gemm $1:other.weight $1 -o out.npy
check gemm $1:$2 $1:other.weight wide.safetensors:l.weight
check quantize wide.safetensors:l.weight $1:$2
error $1
error $1:$2
END
}

# The names of DeepSeek, FBGEMM, ComfyUI, Mistral, TensorRT-LLM, bitsandbytes and others.
for name in l.weight_scale_inv l.weight_scale l.scale l.scales l.scale_weight l.qscale_weight \
    l.weights_scaling_factor l.weight_scaler l.SCB l.weight.absmax l.weight_quantizer._scale; do
    build_safetensors bad.safetensors {} l.weight:F8_E4M3:2,32:e4m3_ones "$name:F32:1,1:f32_two" $wide
    assert_refused_everywhere bad.safetensors l.weight "$name"
done
assert_values bad.safetensors:l.weight:scales=none f32_ones
assert_values bad.safetensors:other.weight f32_ones

while read -r elements scale; do
    build_safetensors bad.safetensors {} "$elements" "$scale" $wide
    assert_refused_everywhere bad.safetensors "${elements%%:*}" "${scale%%:*}"
done <<END
l.weight:F8_E4M3:2,32:e4m3_ones l.scale:F8_E8M0:1,1:e8m0_two
l.weight_packed:I32:2,4:e2m1_ones l.weight_scale:F32:1,1:f32_two
l.qweight:I32:2,4:e2m1_ones l.scales:F32:1,1:f32_two
l._weight_qdata:F8_E4M3:2,32:e4m3_ones l._weight_scale:F32:1,1:f32_two
experts.up_proj:F8_E4M3:1,2,32:e4m3_ones experts.up_proj_weight_scale:F32::f32_two
a:F8_E4M3:2,32:e4m3_ones scale_a:F32::f32_two
a:F8_E4M3:2,32:e4m3_ones scale:F32::f32_two
input:F8_E4M3:2,32:e4m3_ones input_scale:F32:2,32:f32_twos
k:F8_E4M3:2,32:e4m3_ones k_scale:F32:2,32:f32_twos
upscale:F8_E4M3:2,32:e4m3_ones upscale_scale_inv:F32::f32_two
act_quant:F8_E4M3:2,32:e4m3_ones act_scale:F32::f32_two
x:F8_E4M3:2,32:e4m3_ones input_scale:F8_E8M0:2,1:e8m0_twos
x:F8_E4M3:2,32:e4m3_ones shared:F8_E8M0:2,1:e8m0_twos
l.weight:F8_E4M3:2,32:e4m3_ones l.output_channel_scale:F32:2:f32_pair
l.weight:F8_E4M3:2,32:e4m3_ones l.scale.weight:F32:2,1:f32_pair
l.weight:F8_E4M3:2,32:e4m3_ones scales.l.weight:F32:2,1:f32_pair
l.weight:F8_E4M3:2,32:e4m3_ones l.weight_s:F32:2,1:f32_pair
l.weight:F8_E4M3:2,32:e4m3_ones l.weight_e8m0:U8:2,1:e8m0_twos
a:U8:2,16:e2m1_ones sfa:U8:2,1:e8m0_twos
END
assert_values bad.safetensors:a:scales=sfa f32_twos

build_safetensors bad.safetensors {} x:F32:2,32:f32_twos xq:F8_E4M3:2,32:e4m3_ones x_scale:F32::f32_two $wide
assert_refused_everywhere bad.safetensors xq x_scale

mkdir model
build_safetensors model/1.safetensors {} l.weight:F8_E4M3:2,32:e4m3_ones $wide
build_safetensors model/2.safetensors {} l.weight_scale_inv:F32:1,1:f32_two
echo '{"weight_map": {"l.weight": "1.safetensors", "l.weight_scale_inv": "2.safetensors"}}' \
    >model/model.safetensors.index.json
assert_refused_everywhere model l.weight l.weight_scale_inv
build_safetensors model/2.safetensors {} l.weight_scale_inv:U8:2,1:e8m0_twos
assert_values model:l.weight f32_twos
assert_refused_everywhere model/1.safetensors l.weight l.weight_scale_inv
assert_refused 'input' quantize model/1.safetensors:scales=none --format mxfp4 -o model/2.safetensors
assert_values model:l.weight f32_twos
for name in l.weight.absmax l.weight_amax l.w_scale l.output_scale; do
    build_safetensors model/2.safetensors {} "$name:F32:2,1:f32_pair"
    echo "{\"weight_map\": {\"l.weight\": \"1.safetensors\", \"$name\": \"2.safetensors\"}}" \
        >model/model.safetensors.index.json
    assert_refused "'$name' in another shard" dequantize model/1.safetensors:l.weight -o out.npy
done
cp model/1.safetensors model/unlisted.safetensors
assert_values model/unlisted.safetensors:l.weight f32_ones

# NVFP4's tensor scale under an unknown name.
repeat_bytes 4 38 >block_scales
nvfp4='l.weight:U8:2,16:e2m1_ones l.weight_scale:F8_E4M3:2,2:block_scales'
# shellcheck disable=SC2086 # a list of arrays
for name in l.weight_tensor_scale l.global_scale l.weight_amax l.weight_scale2 l.weight_gs l.alpha; do
    build_safetensors bad.safetensors {} $nvfp4 "$name:F32::f32_two" $wide
    assert_refused_everywhere bad.safetensors l.weight "$name"
    assert_values bad.safetensors:l.weight f32_twos --global-scale "$name"
    assert_values bad.safetensors:l.weight f32_ones --tensor-scale no
done

# assert_sharded_status STATUS NAME DTYPE:SHAPE:DATA_FILE: the array is in the second shard.
assert_sharded_status() {
    build_safetensors model/2.safetensors {} "$2:$3"
    echo "{\"weight_map\": {\"l.weight\": \"1.safetensors\", \"$2\": \"2.safetensors\"}}" \
        >model/model.safetensors.index.json
    assert_tensor_status "$1" dequantize model/1.safetensors -o shard.npy
}
# shellcheck disable=SC2086 # a list of arrays
build_safetensors model/1.safetensors {} $nvfp4
printf '{"format":"nvfp4"}' >descriptor
assert_sharded_status 2 l.comfy_quant U8:18:descriptor
assert_output_matches "'l.comfy_quant' in another shard"
assert_sharded_status 2 l.weight_gs F32::f32_two
assert_sharded_status 2 l.output_channel_scale F32:2:f32_pair
assert_sharded_status 0 l.input_scale F32::f32_two
rm model/2.safetensors
assert_values model/1.safetensors f32_ones

# Scales that the metadata records, but the file lacks.
build_safetensors bad.safetensors '{"mxref:l.weight":"type=mxfp8-e4m3"}' l.weight:F8_E4M3:2,32:e4m3_ones \
    b:F8_E4M3:2,32:e4m3_ones b_scale:U8:2,1:e8m0_twos $wide
assert_refused 'needs scales' dequantize bad.safetensors -o out.safetensors
assert_refused 'needs scales' quantize bad.safetensors --format mxfp4 -o out.safetensors
for kind in yes inverse; do
    assert_tensor_status 0 quantize wide.safetensors --format nvfp4 --tensor-scale $kind -o good.safetensors
    assert_status 0 grep -a "pad=1:tensor-scale=$kind" good.safetensors
    # shellcheck disable=SC2086 # a list of arrays
    build_safetensors bad.safetensors "{\"mxref:l.weight\":\"type=nvfp4:tensor-scale=$kind\"}" $nvfp4
    assert_refused 'records a tensor scale' dequantize bad.safetensors -o out.npy
    assert_values bad.safetensors f32_ones --tensor-scale no
    assert_values bad.safetensors f32_twos --global-scale 2
done

# A second scale beside a complete set.
build_safetensors bad.safetensors {} l.weight:F8_E4M3:2,32:e4m3_ones l.weight_scale:U8:2,1:e8m0_twos \
    l.weight_scale_inv:F32::f32_two $wide
assert_refused_everywhere bad.safetensors l.weight l.weight_scale_inv
# A scale that is itself quantized.
build_safetensors bad.safetensors {} l.weight:F8_E4M3:2,32:e4m3_ones l.scale_weight:U8:2,16:e2m1_ones \
    l.scale_weight_scale:U8:2,1:e8m0_twos $wide
assert_refused_everywhere bad.safetensors l.weight l.scale_weight
[ -z "$(find . -name 'out.*')" ] || fail "a refused command wrote its output"

# These are the scales of activations, caches and other tensors.
# shellcheck disable=SC2086 # a list of arrays
for name in l.input_scale l.input_global_scale l.k_scale l.pre_quant_scale l.input_quantizer._amax \
    l.bias other.weight_scale m.scale logit_scale; do
    build_safetensors good.safetensors {} $nvfp4 "$name:F32:1:f32_two" $wide
    assert_values good.safetensors:l.weight f32_ones
    assert_tensor_status 0 list good.safetensors
done
build_safetensors good.safetensors {} a:F8_E4M3:2,32:e4m3_ones b:F8_E4M3:2,32:e4m3_ones \
    b_scale:F32::f32_two scale_b:F32::f32_two alpha:F32::f32_two
assert_values good.safetensors:a f32_ones
build_safetensors good.safetensors {} m.position_ids:I64:8:e4m3_ones m.scale:F32::f32_two $wide
assert_tensor_status 0 quantize good.safetensors --format mxfp4 -o out.safetensors
