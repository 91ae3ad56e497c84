# shellcheck shell=sh source=tensor/tensors.sh
# What `tensor quantize` writes reads back, whatever its layout; and the metrics of `tensor error`.
. "$SOURCE/suite/tensor/tensors.sh"

# The blocks of a tensor equal the model's answers for the same blocks as cases: scale, then codes.
assert_tensor_status 0 gen quantize --format mxfp6-e3m2 --shape 30,64 --as raw -o q
{
    echo '@ quantize format=mxfp6-e3m2'
    od -An -v -tx4 -w128 q/source.x.bin
} | mxref eval --engine model | grep -v '^[@#]' >expected
od -An -v -tx1 -w1 q/expected.x_scale.bin >scales
od -An -v -tx1 -w32 q/expected.x.bin | paste -d '' scales - | sed 's/^ //' | assert_status 0 diff - expected

# A layout changes no value. The tensors span several regions in each direction.
assert_tensor_status 0 gen quantize --format nvfp4 --in bf16 --shape 2,131,4139 -o q
source_file=q/source.safetensors
# shellcheck disable=SC2086 # a list of arguments
while read -r format layout; do
    [ -f "$format.safetensors" ] || assert_tensor_status 0 quantize $source_file --format "$format" -o "$format.safetensors"
    assert_tensor_status 0 quantize $source_file --format "$format" $layout -o layout.safetensors
    assert_same_values layout.safetensors "$format.safetensors"
    assert_tensor_status 0 check quantize $source_file layout.safetensors --padding any
done <<END
mxfp4 --packing swapped --swizzle amd --shuffle amd-weights --poison
mxfp4 --packing halves --swizzle transposed --pad 128 --poison
mxfp4 --packing middle --swizzle gfx1250 --shuffle transposed
nvfp4 --swizzle nvidia --threads 3
mxfp6-e2m3 --packing dense --swizzle nvidia
mxfp6-e2m3 --packing split
END

# Blocks along axis 0 are those of the transpose.
assert_tensor_status 0 gen quantize --format mxfp4 --shape 600,70 --as raw -o q
assert_tensor_status 0 quantize $source_file --format mxfp4 --axis 0 --swizzle nvidia -o columns.safetensors
assert_tensor_status 0 dequantize columns.safetensors -o columns.bin
assert_tensor_status 0 quantize q/source.x.bin:type=f32:shape=70,600:shuffle=transposed --format mxfp4 -o transposed.safetensors
assert_same_values transposed.safetensors columns.bin:type=f32:shape=70,600:shuffle=transposed
assert_tensor_status 0 check quantize $source_file columns.safetensors

assert_tensor_status 0 gen quantize --format nvfp4 --shape 3,5,128 -o q
for pair in mxfp4:gpt-oss mxfp4:openai mxfp4:ggml mxfp4:mlx mxfp8-e4m3:mlx mxfp8-e4m3:compressed-tensors \
    mxfp4:compressed-tensors nvfp4:compressed-tensors nvfp4:modelopt nvfp4:ggml nvfp4:torchao mxfp6-e3m2:torchao; do
    assert_tensor_status 0 dequantize $source_file -o - && mv output source.npy
    assert_tensor_status 0 quantize source.npy --format "${pair%:*}" --convention "${pair#*:}" -o converted
    assert_tensor_status 0 list converted
    assert_output_matches "^layer.weight +${pair%:*} +\[3,5,128\] .*${pair#*:}"
    assert_tensor_status 0 check quantize source.npy converted
done

# A checkpoint: patterns select tensors, and the others are copied byte for byte.
format_entry() {
    printf '"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s]}' "$@"
}
mkdir model
write_safetensors "{$(format_entry embed.weight BF16 4,64 0,512),$(format_entry step I64 '' 512,520)}" 0 >model/one.safetensors
write_safetensors "{$(format_entry mlp.weight BF16 4,64 0,512),$(format_entry mlp.bias BF16 4 512,520)}" 0 >model/two.safetensors
assert_tensor_status 0 gen gemm --a bf16 --shape 1,1,260 --as raw -o g
cat g/a.bin >>model/one.safetensors
cat g/b.bin >>model/two.safetensors
echo '{"weight_map": {"embed.weight": "one.safetensors", "mlp.weight": "two.safetensors"}}' \
    >model/model.safetensors.index.json
assert_tensor_status 0 quantize model --format nvfp4 --tensor 'mlp.*' -o small.safetensors
assert_output_matches '^1 quantized, 3 copied'
assert_tensor_status 0 list small.safetensors
assert_output_matches '^embed.weight +bf16 ' '^mlp.bias +bf16 ' '^mlp.weight +nvfp4 .*tensor-scale=yes' '^step +I64 '
assert_tensor_status 0 dequantize small.safetensors:embed.weight --out bf16 -o copy.bin
head -c 512 g/a.bin | assert_status 0 cmp - copy.bin
assert_tensor_status 0 check quantize model small.safetensors
assert_tensor_status 0 dequantize small.safetensors -o wide.safetensors
assert_tensor_status 0 list wide.safetensors
assert_output_matches '^embed.weight +bf16 ' '^mlp.weight +f32 +\[4,64\]$'
assert_same_values wide.safetensors:mlp.weight small.safetensors:mlp
assert_tensor_status 0 quantize model --format mxfp4 --keep '*embed*' -o small.gguf
assert_output_matches '^1 quantized, 3 copied'
assert_same_values small.gguf:embed.weight model:embed.weight
assert_status 0 sh -c 'cat small.gguf | mxref tensor list -'
assert_output_matches '^mlp.weight +mxfp4 '

# Derived from the definitions: [7.5, 0.2, 3, -1] in MXFP4 has the scale 1 and becomes [6, 0, 3, -1],
# with the error sqrt(2.29 / 66.29). With the exact scale 1.25 it becomes [7.5, 0, 2.5, -1.25],
# with the error sqrt(0.3525 / 66.29).
write_bytes 00 00 f0 40 cd cc 4c 3e 00 00 40 40 00 00 80 bf >four.bin
assert_tensor_status 0 error four.bin --shape 4 --type f32 --format mxfp4 --json report.json
assert_json report.json \
    '.total.losses[] | select(.scale == "floor") | .bits == 6 and .clamped == 0.25 and .flushed == 0.25
        and (.error - (2.29 / 66.29 | sqrt) | fabs) < 1e-6' \
    '.total.losses[] | select(.scale == "per-block") | .bits == 12 and .clamped == 0 and .flushed == 0.25
        and (.error - (0.3525 / 66.29 | sqrt) | fabs) < 1e-6'
# The terminal table has the same metrics.
assert_output_matches '^  mxfp4 +floor +6.000 +18.586 +14.62 +25.000 +25.000$' '^  mxfp4 +per-block +12.000 +7.292 +22.74 +0.000 +25.000$'
assert_tensor_status 0 error model --json report.json
assert_json report.json 'any(.tensors[]; .name == "embed.weight" and .shape == "4,64" and .values == 256)' \
    '(.tensors | length) == 2 and .total.values == 512' \
    'any(.total.losses[]; .format == "nvfp4" and .scale == "ue4m3" and .bits == 4.625)'

# A terminal gets a progress bar, and a pipe does not.
assert_output_lacks '%.*\[K'
assert_status 0 script -qec 'mxref tensor error model' /dev/null </dev/null
assert_output_matches '\[#* *\] +[0-9]+%'
