# shellcheck shell=sh source=tensor/builders.sh
# The commands, for cases and for tensors, give the same bytes on a big-endian host and on a 32-bit one. The builds are
# not optimised, for speed. TARGETS picks others.
. "$SOURCE/suite/tensor/builders.sh"
# shellcheck source=support/cross.sh
. "$SOURCE/suite/support/cross.sh"

mkdir inputs
assert_tensor_status 0 gen gemm --a bf16 --shape 33,5,128 -o inputs
assert_tensor_status 0 dequantize inputs/a.safetensors -o inputs/a.npy
sed "1s/'<f4'/'>f4'/; 1s/False/True /" inputs/a.npy | head -c 128 >inputs/swapped.npy
assert_tensor_status 0 dequantize inputs/a.npy -o inputs/a.bin
od -An -v -tx4 -w4 inputs/a.bin | tr -d ' \n' | tr a-f A-F | basenc --base16 -d >>inputs/swapped.npy
write_bytes 00 00 40 3f >inputs/scale.bin
write_gguf inputs/model.gguf 'general.architecture:string:llama general.file_type:u32:0' \
    token_embd.weight:2:64 blk.0.attn_q.weight:2:64

# A sparse file whose last array lies beyond 2^32 bytes.
header='{"pad":{"dtype":"F64","shape":[536870912],"data_offsets":[0,4294967296]},'
write_safetensors "$header"'"w":{"dtype":"F32","shape":[33,128],"data_offsets":[4294967296,4294984192]}}' 0 \
    >inputs/large.safetensors
truncate -s +4294967296 inputs/large.safetensors
cat inputs/a.bin >>inputs/large.safetensors

# run_commands DIRECTORY MXREF...
# shellcheck disable=SC2086 # a list of arguments
run_commands() (
    mkdir "$1" && cd "$1" && shift
    while read -r arguments; do
        assert_status 0 "$@" tensor $arguments
        grep -v '^PASS' output >>messages || true
    done <<END
dequantize ../inputs/swapped.npy --out f64 -o f64.npy
dequantize f64.npy --out f16 -o f16.safetensors
dequantize ../inputs/a.bin --type f32 --shape 33,128 --out bf16 -o bf16.bin
dequantize ../inputs/large.safetensors:w -o large.npy
quantize ../inputs/a.safetensors --format nvfp4 --swizzle nvidia --packing swapped -o nvfp4.safetensors
quantize ../inputs/a.npy --format mxfp4 --convention mlx -o mlx.safetensors
quantize f16.safetensors --format mxfp6-e2m3 --packing dense --axis -2 -o mxfp6.safetensors
quantize ../inputs/a.npy --format mxint8 --swizzle amd --shuffle amd-weights -o mxint8.safetensors
quantize ../inputs/a.npy --format nvfp4 -o nvfp4.gguf
quantize ../inputs/model.gguf --format nvfp4 -o model.gguf
dequantize model.gguf --out f16 -o f16.gguf
dequantize nvfp4.gguf -o from_gguf.npy
dequantize nvfp4.safetensors --global-scale ../inputs/scale.bin -o nvfp4.npy
dequantize mlx.safetensors --out bf16 -o mlx.npy
dequantize mxfp6.safetensors -o mxfp6.npy
dequantize mxint8.safetensors -o mxint8.npy
list nvfp4.safetensors
error ../inputs/a.safetensors --format nvfp4
check quantize ../inputs/a.safetensors nvfp4.safetensors
gen quantize --format nvfp4 --in bf16 --shape 3,100 --as npy -o quantizer
gen gemm --format mxfp4 --shape 5,7,96 --out bf16 --bias --as raw -o kernel
gemm mlx.safetensors ../inputs/b.safetensors -o product.npy
check gemm mlx.safetensors ../inputs/b.safetensors product.npy
gemm nvfp4.safetensors ../inputs/b.safetensors --alpha 0.37 --out f64 -o scaled.npy
gemm nvfp4.safetensors ../inputs/b.safetensors --alpha 0.37 --out f64 --engine model -o model.npy
gemm ../inputs/a.safetensors ../inputs/b.safetensors --acc custom --step 1 --keep 20 -o chain.npy
check gemm ../inputs/a.safetensors ../inputs/b.safetensors chain.npy --width 21
END
    while read -r exit_status arguments; do
        assert_status "$exit_status" "$@" $arguments
        cat output >>messages
    done <<END
0 gen --format mxfp8-e5m2 --count 200 -o mx.cases
0 gen --format nvfp4 --tensor-scale yes --count 100 --engine model -o nvfp4.cases
0 gen dot --a e4m3 --acc hopper --addend yes --count 200 -o hopper.cases
0 gen dot --a e4m3 --length 8 --acc exact --out fixed80.18 --count 50 -o fixed.cases
0 gen quantize --format mxfp4 --in bf16 --count 20 --as npy -o vectors.npy
0 verify mx.cases --stored-outputs --engine model
0 verify nvfp4.cases --stored-outputs
0 verify fixed.cases --stored-outputs --engine model
0 verify hopper.cases --acc any --width 14
1 verify mx.cases --in f32 --round rna --json report.json
0 explain quantize --format mxfp4 4 0.75
END
    rm output
)

run_commands expected mxref
for target in ${TARGETS:-s390x:s390x-linux-gnu armhf:arm-linux-gnueabihf}; do
    build_target "$target" -O0
    rm -rf actual
    run_commands actual "$emulator" -0 mxref "$PWD/build/mxref" # reports quote argv[0]
    assert_status 0 diff -r expected actual
    echo "${target%:*}: the same $(find actual -type f | wc -l) files"
done
