# shellcheck shell=sh source=tensor/tensors.sh
# NVFP4's library orders through the commands, and tensor scales that lose the values.
. "$SOURCE/suite/tensor/tensors.sh"

# A quotient in a 16-bit type is not the default, so the diagnosis names the order.
for order in ct mlx; do
    for in in bf16 f16; do
        set -- quantize --format nvfp4 --tensor-scale inverse --in $in
        assert_status 1 mxref run "$@" --json report.json -- mxref eval --order $order
        assert_json report.json "any(.sections[]; .diagnosis.passes_with == \"order=$order\")"
        for engine in model scalar portable emu; do
            mxref gen "$@" --order $order --count 5000 --engine $engine -o $engine.cases
            assert_status 0 cmp model.cases $engine.cases
        done
    done
done
assert_status 0 mxref explain quantize --format nvfp4 --block 1 --in bf16 --order ct 7.25
assert_output_matches ' is 1\.2109375 in bf16$'

for order in nvidia te mlx; do
    set -- dequantize --format nvfp4 --tensor-scale inverse
    assert_status 0 mxref run "$@" -- mxref eval --order $order
    assert_status 0 mxref identify "$@" --out f32 -- mxref eval --order $order
    assert_output_matches "^[^#]*order=$order( |\$)"
done

# Two matrices of [1, 16] ones. write_result takes the second's tensor scale and block scale.
write_safetensors '{"w":{"dtype":"F32","shape":[2,1,16],"data_offsets":[0,128]}}' 0 >ones.safetensors
for _ in $(seq 32); do write_bytes 00 00 80 3f; done >>ones.safetensors
write_result() {
    write_safetensors '{"e.weight_scale_2":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},
"e.weight_scale":{"dtype":"F8_E4M3","shape":[2,1,1],"data_offsets":[8,10]},
"e.weight":{"dtype":"U8","shape":[2,1,8],"data_offsets":[10,26]}}' 0
    write_bytes 00 00 80 3f "$1" "$2" "$3" "$4" 23 "$5"
    for _ in $(seq 16); do write_bytes 77; done
}
write_result 00 00 80 3f 23 >result.safetensors
assert_tensor_status 0 check quantize ones.safetensors result.safetensors
write_result 00 00 c0 7f 7f >result.safetensors
assert_tensor_status 2 check quantize ones.safetensors result.safetensors
assert_output_matches 'not a positive finite number'
write_result 00 00 00 00 7e >result.safetensors
assert_tensor_status 2 check quantize ones.safetensors result.safetensors
assert_output_matches 'not a positive finite number'
