# shellcheck shell=sh source=support/shell.sh
# Files that real libraries wrote decode to the values that those libraries give.
. "$SOURCE/suite/support/shell.sh"
require_shared tensors
export LC_ALL=C
samples=$shared/tensors

# The words of a .npy file's data, one to a line, with every NaN as `nan`.
print_words() {
    od -An -v -tx4 -w4 -j "$((10 + $(od -An -tu2 -j8 -N2 "$1")))" "$1" |
        sed -E 's/ //; /^[7f]f800000$/b; s/^[7f]f[89a-f].*/nan/'
}

print_shape() {
    head -n 1 "$1" | sed "s/.*'shape': (\([^)]*\)).*/\1/; s/ //g"
}

# assert_decodes FILE EXPECTED FILTER OPTIONS...: FILTER is a sed script applied to both sides.
assert_decodes() {
    file=$samples/$1 expected_file=$samples/$2.f32.npy filter=$3
    shift 3
    assert_status 0 mxref tensor dequantize "$file" "$@" -o values.npy
    [ "$(print_shape values.npy)" = "$(print_shape "$expected_file")" ] || fail "$file has another shape"
    print_words values.npy | sed -E "$filter" >actual
    print_words "$expected_file" | sed -E "$filter" | assert_status 0 diff - actual
    basename "$expected_file" >>decoded
}

unsigned_zero='s/^80000000$/00000000/'
for path in "$samples"/ao_*.safetensors "$samples"/mlx_*.safetensors "$samples"/npy_*.npy; do
    name=$(basename "$path")
    case $name in
    *.f32.npy | npy_bf16* | npy_float*) ;;
    *) assert_decodes "$name" "${name%.*}" '' ;;
    esac
done
for name in gptoss_hf ct_mxfp8 modelopt_mxfp4 st_native_f4; do
    assert_decodes $name.safetensors $name ''
done
assert_decodes modelopt_nvfp4.safetensors modelopt_nvfp4 "$unsigned_zero"
for name in f64 f32 f16 bf16 ragged empty scalar e4m3 e5m2 e8m0; do
    assert_decodes st_plain.safetensors st_plain.$name '' --tensor $name
done
assert_decodes st_sharded st_sharded.a.weight '' --tensor a.weight
assert_decodes st_sharded/model.safetensors.index.json st_sharded.b.weight '' --tensor 'b.*'
for name in gguf_meta.bf16 gguf_meta.f16 gguf_meta.ragged gguf_bigendian.f16 gguf_bigendian.ragged; do
    assert_decodes "${name%.*}.gguf" $name '' --tensor "${name#*.}"
done
for name in ggml_mxfp4.w ggml_mxfp4.experts ggml_nvfp4.w; do
    assert_decodes "${name%.*}.gguf" $name "$unsigned_zero" --tensor "${name#*.}"
done

# ml_dtypes' arrays do not record their types.
assert_decodes npy_float8_e5m2.npy npy_float8_e5m2 ''
for pair in bf16:bf16 float8_e4m3fn:e4m3 float8_e8m0fnu:e8m0 float6_e2m3fn:e2m3 float6_e3m2fn:e3m2 \
    float4_e2m1fn:e2m1; do
    assert_status 2 mxref tensor dequantize "$samples/npy_${pair%:*}.npy" -o values.npy
    assert_output_matches 'specify --type'
    assert_decodes "npy_${pair%:*}.npy" "npy_${pair%:*}" '' --type "${pair#*:}"
done

# compressed-tensors rounds to bfloat16.
assert_status 0 mxref tensor dequantize "$samples/ct_nvfp4.safetensors" --out bf16 -o rounded.safetensors
samples=. && cp "$shared/tensors/ct_nvfp4.f32.npy" . && assert_decodes rounded.safetensors ct_nvfp4 ''
samples=$shared/tensors

# ggml has no NaN scale. Everywhere else its extreme scales agree with mxref's.
for name in ggml_mxfp4 ggml_nvfp4; do
    assert_status 0 mxref tensor dequantize "$samples/$name.gguf:edge" -o values.npy
    print_words values.npy >actual
    print_words "$samples/$name.edge.f32.npy" | paste - actual | sed "s/80000000/00000000/g" >pairs
    grep -q 'nan$' pairs || fail "$name has no NaN scale"
    awk '$1 != $2 && $2 != "nan" { exit 1 }' pairs || fail "$name's edge blocks differ"
    echo "$name.edge.f32.npy" >>decoded
done

assert_status 2 mxref tensor dequantize "$samples/gguf_meta.gguf:q8_0" -o values.npy
assert_output_matches 'does not decode Q8_0'
echo gguf_meta.q8_0.f32.npy >>decoded
for path in "$samples"/*.f32.npy; do
    grep -qx "$(basename "$path")" decoded || fail "$path was not compared"
done

assert_status 0 mxref tensor list "$samples/gguf_meta.gguf"
assert_output_matches '^q8_0 +Q8_0 '
assert_status 0 mxref tensor list "$samples/ao_nvfp4_swizzled_130x48.safetensors"
assert_output_matches '^layer.weight +nvfp4 +\[130,48\] torchao .*swizzle=nvidia tensor-scale=yes'
assert_status 0 mxref tensor list "$samples/ct_nvfp4.safetensors"
assert_output_matches ' compressed-tensors .*tensor-scale=inverse \(89\)'

# The libraries' quantizers, checked against the source that they were given.
source_file=$samples/source_8x128.npy
for name in ao_mxfp4 ao_mxfp6_e2m3 ao_mxfp8_e4m3 ao_mxfp8_e5m2 ao_nvfp4 modelopt_nvfp4; do
    assert_status 0 mxref tensor check quantize "$source_file" "$samples/$name.safetensors"
done
assert_status 1 mxref tensor check quantize "$source_file" "$samples/modelopt_mxfp4.safetensors" --json report.json
assert_json report.json 'any(.causes[]; .kind == "scale-rule" and (.statement | test("--scale rceil")))'
assert_status 1 mxref tensor check quantize "$source_file" "$samples/mlx_mxfp4.safetensors" --json report.json
assert_json report.json 'any(.causes[]; .kind == "scale-rule" and (.statement | test("--scale nearest")))'

# Checkpoints whose scales have other names or orders.
require_shared faults
samples=$shared/faults
for name in hf_mxfp8 comfy_nvfp4 ct_mxfp6; do
    assert_decodes $name.safetensors $name ''
done
assert_decodes gfx1250_nvfp4.safetensors gfx1250_nvfp4 '' --swizzle gfx1250
assert_decodes triton_cdna4.safetensors triton_cdna4 '' --swizzle amd --format mxfp4
# These expected values are in Fortran order.
assert_status 0 mxref tensor dequantize "$samples/modelopt_experts.f32.npy" -o expected.npy
assert_status 0 mxref tensor dequantize "$samples/modelopt_experts.safetensors" -o wide.safetensors
assert_status 0 mxref tensor dequantize wide.safetensors:experts.down_proj -o values.npy
assert_status 0 cmp expected.npy values.npy
