# shellcheck shell=sh source=tensor/builders.sh
# A GGUF file that has a model's metadata has only what llama.cpp's loader accepts.
. "$SOURCE/suite/tensor/builders.sh"

# assert_file_type FILE NUMBER
assert_file_type() {
    offset=$(grep -abo general.file_type "$1" | cut -d: -f1)
    [ "$(od -An -tu1 -j $((offset + 21)) -N1 "$1")" -eq "$2" ] || fail "general.file_type of $1 is not $2"
}

model='general.architecture:string:llama general.file_type:u32:0'
first_tensors='token_embd.weight:2:64 position_embd.weight:2:64 output.weight:2:64'
other_tensors='blk.0.attn_norm.weight:1:64 blk.0.attn_q.weight:2:64 blk.0.ffn_gate_inp.weight:2:64
    blk.0.ssm_conv1d.weight:2:8 blk.0.ffn_down_exps.weight:2:64 blk.0.ffn_down_exps.scale:1:8'
# shellcheck disable=SC2086 # lists of tensors
write_gguf model.gguf "$model" $first_tensors $other_tensors

assert_tensor_status 0 quantize model.gguf --format nvfp4 -o nvfp4.gguf
assert_output_matches '^1 quantized, 8 copied'
assert_tensor_status 0 list nvfp4.gguf
assert_output_matches '^blk.0.attn_q.weight +nvfp4 .*tensor-scale=yes'
assert_status 1 grep -a token_embd.scale nvfp4.gguf
assert_file_type nvfp4.gguf 39
assert_tensor_status 0 quantize model.gguf --format nvfp4 --tensor output.weight --tensor-scale no -o out.gguf
assert_tensor_status 0 list out.gguf
assert_output_matches '^output.weight +nvfp4 .*tensor-scale=yes \(1\)'
assert_refused "'token_embd.weight' is not a tensor that llama.cpp" \
    quantize model.gguf --format nvfp4 --tensor token_embd -o out.gguf

assert_tensor_status 0 quantize model.gguf --format mxfp4 -o mxfp4.gguf
assert_output_matches '^3 quantized, 6 copied'
assert_tensor_status 0 list mxfp4.gguf
assert_output_matches '^token_embd.weight +mxfp4 ' '^output.weight +mxfp4 ' '^blk.0.attn_q.weight +mxfp4 '
assert_file_type mxfp4.gguf 38

# Norms stay F32, and ggml cannot multiply F64.
assert_tensor_status 0 dequantize model.gguf --out bf16 -o out.gguf
assert_tensor_status 0 list out.gguf
assert_output_matches '^blk.0.attn_norm.weight +f32 ' '^blk.0.attn_q.weight +bf16 '
assert_file_type out.gguf 32
assert_refused 'known to load as f64' dequantize mxfp4.gguf --out f64 -o out.gguf

# A subset of a model's tensors is not a model.
assert_tensor_status 0 dequantize nvfp4.gguf -o out.gguf
assert_status 0 grep -a general.architecture out.gguf
assert_tensor_status 0 dequantize nvfp4.gguf --tensor 'blk.*' -o out.gguf
assert_status 1 grep -a general.architecture out.gguf
assert_tensor_status 0 list out.gguf

# The parts of a split model become one file. One part alone is rejected.
# shellcheck disable=SC2086 # a list of tensors
write_gguf part-00001-of-00002.gguf "split.no:u16:0 $model split.count:u16:2" $first_tensors
# shellcheck disable=SC2086 # a list of tensors
write_gguf part-00002-of-00002.gguf 'split.no:u16:1 split.count:u16:2' $other_tensors
assert_tensor_status 0 quantize part-00001-of-00002.gguf --format nvfp4 -o out.gguf
assert_status 0 cmp nvfp4.gguf out.gguf
mv part-00001-of-00002.gguf part.gguf
assert_refused 'split.count=2, but 1 of its parts' quantize part.gguf --format mxfp4 -o out.gguf

# Without an architecture, every matrix but the embedding is quantized.
write_gguf tensors.gguf '' token_embd.weight:2:64 w:2:64
assert_tensor_status 0 quantize tensors.gguf --format nvfp4 -o out.gguf
assert_tensor_status 0 list out.gguf
assert_output_matches '^token_embd.weight +f32 ' '^w +nvfp4 '

# Release 1.0.0 gave a model's token_embd a tensor scale. Renaming a key of equal length does so too.
write_gguf tensors.gguf general.architecturX:string:llama token_embd.weight:2:64 blk.0.attn_q.weight:2:64
assert_tensor_status 0 quantize tensors.gguf --format nvfp4 --tensor token_embd.weight -o out.gguf
LC_ALL=C sed s/architecturX/architecture/ out.gguf >old.gguf
assert_refused "'token_embd.scale'; quantize the original" quantize old.gguf --format mxfp4 -o out.gguf
assert_tensor_status 0 dequantize old.gguf -o repaired.gguf
assert_tensor_status 0 quantize repaired.gguf --format mxfp4 -o out.gguf
assert_status 1 grep -a token_embd.scale out.gguf
