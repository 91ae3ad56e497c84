# shellcheck shell=sh source=tensor/builders.sh
# Projections that serving engines fuse share one NVFP4 tensor scale.
. "$SOURCE/suite/tensor/builders.sh"

# The file amax_N holds 16 values of 2688 N, so that its own tensor scale is N.
repeat_bytes 16 00 00 28 45 >amax_1
repeat_bytes 16 00 00 a8 45 >amax_2
repeat_bytes 16 28 46 >amax_4

# write_weights FILE MODULE:N...
write_weights() {
    weights_file=$1
    shift
    for weight; do
        shift
        set -- "$@" "${weight%:*}.weight:$([ "${weight#*:}" = 4 ] && echo BF16 || echo F32):1,16:amax_${weight#*:}"
    done
    build_safetensors "$weights_file" {} "$@"
}

# assert_scales FILE MODULE:SCALE...
assert_scales() {
    assert_tensor_status 0 list "$1"
    shift
    for weight; do
        assert_output_matches "^${weight%:*}.weight +nvfp4 .*\(${weight#*:}\)$"
    done
}

mkdir model
first_shard=model-00001-of-00002.safetensors second_shard=model-00002-of-00002.safetensors
write_weights model/$first_shard 0.q_proj:1 0.o_proj:1 0.gate_proj:2 0.down_proj:1 1.q_proj:1 1.k_proj:1
write_weights model/$second_shard 0.k_proj:4 0.v_proj:2 0.up_proj:1 1.v_proj:2
echo "{\"weight_map\": {\"0.q_proj.weight\": \"$first_shard\", \"0.k_proj.weight\": \"$second_shard\"}}" \
    >model/model.safetensors.index.json
for convention in mxref modelopt torchao; do
    assert_tensor_status 0 quantize model --format nvfp4 --convention $convention -o out.safetensors
    assert_scales out.safetensors 0.q_proj:4 0.k_proj:4 0.v_proj:4 0.o_proj:1 0.gate_proj:2 0.up_proj:2 \
        0.down_proj:1 1.q_proj:2 1.k_proj:2 1.v_proj:2
    assert_tensor_status 0 check quantize model out.safetensors
done
assert_tensor_status 0 quantize model --format nvfp4 --convention compressed-tensors -o out.safetensors
assert_scales out.safetensors 0.q_proj:0.25 0.k_proj:0.25 0.v_proj:0.25 0.o_proj:1
assert_same_values out.safetensors:0.q_proj model:0.q_proj

# A shard that is converted by itself gets the same scales.
assert_tensor_status 0 quantize model/$first_shard --format nvfp4 -o out.safetensors
assert_scales out.safetensors 0.q_proj:4 0.o_proj:1 1.k_proj:2

# A tensor that stays wide does not count, and cannot join the group later.
assert_tensor_status 0 quantize model --format nvfp4 --keep '*k_proj*' -o part.safetensors
assert_scales part.safetensors 0.q_proj:2 0.v_proj:2
assert_refused "fuse '0.k_proj.weight' with '0.q_proj.weight'" quantize part.safetensors --format nvfp4 -o out.safetensors
assert_tensor_status 0 quantize part.safetensors --format nvfp4 --global-scale 2 -o out.safetensors
assert_scales out.safetensors 0.q_proj:2 0.k_proj:2

mv model/$second_shard .
assert_refused "across shards.*cannot read model/$second_shard" quantize model/$first_shard --format nvfp4 -o out.safetensors

# Experts, latent attention, and a gate that only linear attention fuses.
write_weights other.safetensors experts.0.w1:1 experts.0.w3:2 experts.0.w2:1 experts.1.w1:4 experts.1.w3:1 \
    mla.q_a_proj:1 mla.kv_a_proj_with_mqa:2 mla.q_b_proj:4 a.wq:2 a.wk:1 a.wv:1 a.wo:1 \
    gated.q_proj:1 gated.k_proj:2 gated.g_proj:4 \
    delta.q_proj:1 delta.k_proj:1 delta.v_proj:1 delta.b_proj:1 delta.forget_gate.f_a_proj:2 delta.g_proj:4
assert_tensor_status 0 quantize other.safetensors --format nvfp4 -o out.safetensors
assert_scales out.safetensors experts.0.w1:2 experts.0.w3:2 experts.0.w2:1 experts.1.w3:4 mla.q_a_proj:2 \
    a.wv:2 a.wo:1 gated.q_proj:2 gated.g_proj:4 delta.v_proj:4 delta.forget_gate.f_a_proj:4
