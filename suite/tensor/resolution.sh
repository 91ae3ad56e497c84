# shellcheck shell=sh source=tensor/tensors.sh
# `tensor check gemm` on real data, where the interval alone is too wide to be evidence.
. "$SOURCE/suite/tensor/tensors.sh"

# write_operand NAME FORMAT SEED LENGTH [SIGNS [FIRST END]]
write_operand() {
    name=$1 format=$2 seed=$3 length=$4
    shift 4
    write_random_e4m3 codes.bin "$seed" 12 "$length" "$@"
    assert_tensor_status 0 dequantize codes.bin --type e4m3 --shape "12,$length" -o values.npy
    assert_tensor_status 0 quantize values.npy --format "$format" -o "$name.safetensors"
}
a=a.safetensors b=b.safetensors d=d.safetensors

# check_product STATUS GEMM_ARGUMENTS...: checks that product against $a and $b, with $keys.
# shellcheck disable=SC2086 # a list of words
check_product() {
    expected_status=$1
    shift
    assert_tensor_status 0 gemm "$@" -o $d
    assert_tensor_status "$expected_status" check gemm $a $b $d $keys --json report.json
}

write_operand a mxfp8-e4m3 1 7168
write_operand b mxfp8-e4m3 2 7168
write_operand block_zeroed mxfp8-e4m3 2 7168 1 1024 1056
write_operand tail_zeroed mxfp8-e4m3 2 7168 1 3584 7168
keys='--width 14'
for out in f32 bf16; do
    set -- --out $out
    check_product 0 $a $b "$@" --acc f32-chain
    assert_json report.json '.counts.unresolved == 0 and .preset == null'
    assert_output_matches '^Every output is close'
    check_product 2 $a $b "$@" --alpha 0
    assert_json report.json '.tensors[0].status == "unresolved"' '.reason | test("not close .*all zero")'
    assert_output_matches 'mxref tensor gen gemm.*--acc'
    check_product 1 $a $b "$@" --alpha -1
    assert_cause 'multiplied by -1$'
    check_product 1 $a $b "$@" --alpha 1.01
    assert_cause 'multiplied by 1\.01$'
    check_product 2 $a $b "$@" --alpha 0.95
    assert_cause 'multiplied by 0\.9'
    check_product 1 $a block_zeroed.safetensors "$@"
    assert_cause '^a dropped block: number 32,' '.tested == 144 and .unexplained == 0'
    assert_json report.json '.mistakes[0].rule == "dot-close"'
    check_product 2 $a tail_zeroed.safetensors "$@"
    assert_cause '^a dropped run of terms: k = 3584 .*tail'
done
check_product 0 $a $b --acc ada
assert_json report.json '.preset == "ada"'
assert_output_matches 'The preset ada reproduces'
check_product 1 $a $b --out bf16 --store-round rtz
assert_cause '^the store truncates'
check_product 2 $a $b --acc custom --step 1 --keep 13 --sum-type f32 --sum-round rtz
assert_json report.json '.tensors[0].status == "unresolved"' '.reason | test("not close")'
keys='--width 15'
check_product 1 $a $b --acc ada
assert_cause 'passes with --acc ada'

# No grid holds 4096 terms in 10 bits, and closeness alone decides.
keys='--width 10'
check_product 0 $a $b
assert_json report.json '.counts.checked == 144'
check_product 1 $a $b --alpha -1
assert_cause 'multiplied by -1$'

# An addend that hides the product leaves nothing to check.
assert_tensor_status 0 gemm $a $b --alpha 1e12 -o c.safetensors
keys='--c c.safetensors'
check_product 2 $a $b --c c.safetensors
assert_json report.json '.reason | test("the product changes no output")'

# With no cancellation, a narrow accumulator that rounds upward looks like a factor.
write_operand a mxfp8-e4m3 1 2048 0
write_operand b mxfp8-e4m3 2 2048 0
keys='--width 20'
check_product 2 $a $b --acc custom --step 1 --keep 19 --sum-round rup
assert_cause '^a constant factor'
assert_output_matches '^Suspected: a constant factor'

# Equal outputs count once toward the 16 distinct outputs that a cause needs.
write_random_e4m3 row.bin 1 1 7168
write_random_e4m3 column.bin 2 1 7168
for _ in $(seq 32); do cat row.bin; done >rows.bin
set -- rows.bin column.bin --type e4m3 --shape 32,1,7168
assert_tensor_status 0 gemm "$@" --acc custom --step 1 --keep 13 --sum-round rtz -o d.bin
assert_tensor_status 2 check gemm "$@" d.bin --out f32 --width 14

# Tensor scales that are not powers of two widen the interval at the default width.
write_operand a nvfp4 1 28672
write_operand b nvfp4 2 28672
write_operand block_zeroed nvfp4 2 28672 1 6400 6464
keys=
check_product 0 $a $b --acc f32-chain
assert_json report.json '.verdict == "pass"'
check_product 1 $a $b --alpha 1.05
assert_cause 'multiplied by 1\.05'
check_product 1 $a block_zeroed.safetensors
assert_cause 'a dropped run of terms: k = 6400 to 6463'

# A block near 1e-32, or one that underflows, leaves no output unchecked.
assert_tensor_status 0 gen gemm --format mxfp8-e4m3 --shape 4,6,96 --as raw -o g
set -- g/a.bin:scales=g/a_scale.bin g/b.bin:scales=g/b_scale.bin --format mxfp8-e4m3 \
    --shape 4,6,96 --swizzle none
for scale in 14 00; do
    patch_bytes g/a_scale.bin 4 $scale
    assert_tensor_status 0 gemm "$@" -o d.bin
    assert_tensor_status 0 check gemm "$@" d.bin --out f32 --json report.json
    assert_json report.json '.counts | .checked == 24 and .failed + .noted == 0'
    patch_bytes d.bin $((4 * 8)) 00 e4 40 46
    assert_tensor_status 1 check gemm "$@" d.bin --out f32 --json report.json
    assert_json report.json '.mistakes[0] | .row == 1 and .column == 2 and .got == "4640e400"'
done
