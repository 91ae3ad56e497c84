# shellcheck shell=sh source=tensor/tensors.sh
# NVFP4 results of TransformerEngine's formula and of compressed-tensors.
. "$SOURCE/suite/tensor/tensors.sh"
require_shared faults

for order in any te; do
    assert_status 0 mxref verify "$shared/faults/te_decode.cases" --order $order --json report.json
    assert_json report.json '.counts.checked == 100'
done
assert_status 1 mxref verify "$shared/faults/te_decode.cases" --order mlx

set -- check quantize "$shared/faults/source_bf16.safetensors" \
    "$shared/faults/ct_nvfp4_bf16.safetensors"
assert_tensor_status 0 "$@" --order ct --json report.json
assert_json report.json '.counts.checked == 1024'
assert_tensor_status 1 "$@"
assert_output_matches 'passes with --order ct'
