# shellcheck shell=sh source=tensor/builders.sh
# Bad input gets status 2 and its cause, and no file is damaged.
. "$SOURCE/suite/tensor/builders.sh"

assert_tensor_status 0 gen quantize --format mxfp6-e2m3 --shape 128,128 --as raw -o q
assert_tensor_status 0 dequantize q/source.safetensors -o x.npy
assert_tensor_status 0 quantize x.npy --format mxfp4 -o x.gguf
assert_tensor_status 0 quantize x.npy --format mxfp4 -o x.safetensors
for file in x.npy x.gguf x.safetensors; do
    for size in 0 7 30 $(($(wc -c <$file) - 40)); do
        head -c $size $file >short.${file#x.}
        assert_refused truncated dequantize short.${file#x.} -o out.npy
    done
done

# assert_header_refused MESSAGE DTYPE SHAPE OFFSETS SIZE
assert_header_refused() {
    write_safetensors "{\"t\":{\"dtype\":\"$2\",\"shape\":[$3],\"data_offsets\":[$4]}}" "$5" >bad.safetensors
    assert_refused "$1" list bad.safetensors
}
assert_header_refused 'takes 16 bytes, but its offsets span 8' F32 4 0,8 8
assert_header_refused 'overflows' F32 4294967296,4294967296 0,0 0
assert_header_refused 'not a list of sizes' F32 -1 0,0 0
assert_header_refused 'leaves a gap' F32 1 4,8 8
assert_header_refused 'bytes follow the data' F32 1 0,4 8
assert_header_refused 'is unknown' F33 1 0,4 4
assert_header_refused 'does not fill whole bytes' F4 3 0,2 2
sed 's/(128,128)/(128,999)/' x.npy >bad.npy
assert_refused 'truncated, or its header is invalid' list bad.npy
sed 's/(128,128), }                /(4294967296,4294967296), }  /' x.npy >bad.npy
assert_refused overflows list bad.npy
sed "s/'<f4'/'|O' /" x.npy >bad.npy
assert_refused 'not a supported numeric type' list bad.npy
cp x.gguf bad.gguf
patch_bytes bad.gguf 8 ff ff ff ff ff ff ff 7f
assert_refused 'bad.gguf: ' list bad.gguf

mkdir model
for path in ../x.safetensors "$PWD/x.safetensors" a/../../x.safetensors; do
    echo "{\"weight_map\": {\"layer.weight\": \"$path\"}}" >model/model.safetensors.index.json
    assert_refused "outside the index's directory" list model
done

# If a file does not determine its layout, the message names the option that does.
assert_refused 'needs --shape and --type' list q/expected.x.bin
set -- dequantize q/expected.x.bin --scales q/expected.x_scale.bin --shape 128,128 -o out.npy
assert_refused 'specify --format' "$@"
assert_refused 'specify --swizzle' "$@" --format mxfp6-e2m3
assert_tensor_status 0 "$@" --format mxfp6-e2m3 --swizzle none
assert_same_values out.npy q/expected.safetensors
rm out.npy
assert_refused 'has bits outside its e2m1 code' "$@" --format mxfp4 --swizzle none
head -c $((128 * 96)) q/expected.x.bin >dense.bin
assert_refused 'specify --packing' dequantize dense.bin --scales q/expected.x_scale.bin --shape 128,128 \
    --format mxfp6-e2m3 --swizzle none -o out.npy
assert_refused 'metadata specifies mxfp4, not nvfp4' check quantize x.npy x.safetensors --format nvfp4
assert_refused 'the source is f32, not bf16' check quantize x.npy x.safetensors --in bf16
assert_refused 'the keys specify a=nvfp4' gemm x.npy x.safetensors --b mxfp4 --a nvfp4 -o out.npy
assert_refused 'must be \[M,K\] and \[N,K\]' gemm x.safetensors x.npy:shape=256,64 -o out.npy
assert_refused 'but the product is \[128,128\]' check gemm x.safetensors x.safetensors x.npy:shape=256,64
assert_refused 'which is no bf16 value' check gemm x.safetensors x.safetensors x.npy --out bf16
assert_refused 'no tensor to quantize that matches' quantize q/source.safetensors --tensor y --format mxfp4 -o out.safetensors
assert_refused 'dequantize it first' quantize x.safetensors --format mxfp4 -o out.safetensors
assert_refused 'gpt-oss does not support nvfp4' quantize x.npy --format nvfp4 --convention gpt-oss -o out.safetensors
assert_refused 'scale=rceil needs' quantize x.npy --format nvfp4 --scale rceil -o out.safetensors
assert_refused "has no key 'acc'" quantize x.npy --format nvfp4 --acc exact -o out.safetensors
assert_refused 'shorten K' gen gemm --format mxfp4 --shape 1,1,40000 --width 14 -o q

# An input is never overwritten, and a failed write leaves the old output.
cp x.safetensors before
ln x.safetensors link.safetensors
assert_refused 'is an input' dequantize x.safetensors -o link.safetensors
assert_refused 'is an input' gemm x.npy x.safetensors -o ./x.safetensors
assert_refused 'is an input' "$1" "$2" "$3" "$4" "$5" "$6" --format mxfp6-e2m3 --swizzle none -o q/expected.x_scale.bin
assert_status 2 sh -c 'ulimit -f 4; mxref tensor quantize x.npy --format nvfp4 -o x.safetensors'
assert_output_matches 'cannot write x.safetensors'
assert_status 0 cmp before x.safetensors
assert_refused 'cannot write /dev/full' dequantize x.safetensors -o /dev/full
[ -z "$(find . -name '*.part' -o -name 'out.*')" ] || fail "a partial file was left"

# A result does not pass if its tensor scale clamps or flushes its values, or if a tensor is missing.
write_random_e4m3 codes.bin 1 8 64
assert_tensor_status 0 dequantize codes.bin --type e4m3 --shape 8,64 -o wide.npy
for scale in 1e30 1e-30; do
    assert_tensor_status 0 quantize wide.npy --format nvfp4 --global-scale $scale -o misscaled.safetensors
    assert_tensor_status 2 check quantize wide.npy misscaled.safetensors
    assert_output_matches 'is it inverted'
done
matrix='"dtype":"F32","shape":[1,32],"data_offsets"'
write_safetensors "{\"p\":{$matrix:[0,128]},\"q\":{$matrix:[128,256]}}" 256 >both.safetensors
write_safetensors "{\"p\":{$matrix:[0,128]}}" 128 >one.safetensors
assert_tensor_status 0 quantize one.safetensors --format mxfp4 -o part.safetensors
assert_tensor_status 2 check quantize both.safetensors part.safetensors --tensor p,q
assert_output_matches "has no tensor 'q'"
assert_tensor_status 2 check quantize both.safetensors part.safetensors --json report.json
assert_json report.json '.status == 2 and [.other_tensors[] | [.name, .status]] == [["q", "missing"]]'
assert_output_matches '^NO VERDICT.*; tensors: 1 missing$'

# One block has the tensor's maximum, and so the largest scale.
assert_tensor_status 0 gen gemm --format mxfp4 --shape 1,1,16 -o single
assert_tensor_status 0 dequantize single/a.safetensors -o wide.npy
assert_tensor_status 0 quantize wide.npy --format nvfp4 -o single.safetensors
assert_tensor_status 0 check quantize wide.npy single.safetensors
