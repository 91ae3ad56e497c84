# shellcheck shell=sh source=tensor/tensors.sh
# `tensor gen` and `tensor check`. A faulty kernel is `tensor gemm` with incorrect layout options or keys.
. "$SOURCE/suite/tensor/tensors.sh"

# Every accumulator of the width has the expected bits, and 16-bit partial sums do not.
# assert_accumulators_agree 'KEYS FOR GEN' ACCUMULATOR...
# shellcheck disable=SC2086 # lists of words
assert_accumulators_agree() {
    assert_tensor_status 0 gen gemm $1 -o exact
    keys="--out $(echo "$1" | sed -n 's/.*--out \([^ ]*\).*/\1/p; t; s/.*/f32/p')"
    shift
    for acc in "$@" 'custom --step 16 --keep 10 --sum-type f32' 'custom --step 32 --keep 7 --sum-type f32'; do
        assert_tensor_status 0 gemm exact/a.safetensors exact/b.safetensors $keys --acc $acc -o actual.safetensors
        case $acc in
        custom*) assert_tensor_status 1 check gemm exact/a.safetensors exact/b.safetensors actual.safetensors --width 14 ;;
        *) assert_same_values actual.safetensors exact/expected.safetensors ;;
        esac
    done
}
for out in f32 bf16 f16; do
    assert_accumulators_agree "--format mxfp4 --shape 9,10,300 --width 14 --out $out" f32-chain 'hopper --sum-type f32'
    assert_accumulators_agree "--a mxfp8-e5m2 --b mxint8 --shape 9,10,513 --width 14 --out $out" 'ada --sum-type f32'
    assert_accumulators_agree "--a e4m3 --shape 9,10,4096 --width 14 --out $out" 'hopper --sum-type f32' cdna3
done
assert_accumulators_agree '--format nvfp4 --shape 2,9,10,1000 --width 14' f32-tree blackwell-fp4

# Parameters for which no operands have an exact product.
while IFS=: read -r options message; do
    # shellcheck disable=SC2086 # a list of words
    assert_tensor_status 2 gen gemm --a e4m3 --shape 2,2,32 $options -o rejected
    assert_output_matches "$message"
done <<END
--alpha 0:alpha=0 hides the product
--alpha 1e30 --out f16:alpha=1.* in the range of f16
--down-scale 1:down-scale=1 is not supported
--b ue4m3:b=ue4m3 is unsigned
--acc exact --out fixed24.10:out=fixed24.10 is fixed point
END

a=g/a.safetensors b=g/b.safetensors
# assert_gemm_cause CAUSE A B OPTIONS...: the product of those operands fails against $a and $b.
assert_gemm_cause() {
    cause=$1
    shift
    assert_tensor_status 0 gemm "$@" --out "$out" -o actual.safetensors
    assert_tensor_status 1 check gemm $a $b actual.safetensors --json report.json
    assert_cause "$cause" '.unexplained == 0'
}
for out in f32 bf16; do
    assert_tensor_status 0 gen gemm --format nvfp4 --shape 128,128,256 --out $out --as raw -o g
    assert_tensor_status 0 check gemm $a $b g/expected.safetensors --json report.json
    assert_json report.json '.counts | .checked == 16384 and .exact == 16384 and .failed + .noted == 0'
    assert_output_matches '^Every output has one right answer'
    assert_gemm_cause 'A was read with swapped nibbles' $a:packing=swapped $b
    assert_gemm_cause 'B was read with .*packing=halves' $a $b:packing=halves
    assert_gemm_cause 'A and B were read with .*swizzle=nvidia' $a $b --swizzle nvidia
    assert_gemm_cause 'B was read with transposed scales' $a $b:swizzle=transposed
    assert_gemm_cause 'B was read with .*shuffle=amd-weights' $a $b:shuffle=amd-weights
    assert_gemm_cause 'the result is transposed' $b $a
    assert_gemm_cause 'B was read with an inverted tensor scale' $a $b:tensor-scale=inverse
    assert_gemm_cause 'multiplied by 0.015625' $a $b --alpha 0.015625
    assert_gemm_cause 'multiplied by 0.33' $a $b --alpha 0.333
    assert_gemm_cause 'a dropped term: k = 255, the K tail' $a $b --shape 128,128,255 --pad 256
    assert_gemm_cause 'a dropped run of terms: k = 224 to 255, the K tail' $a $b --shape 128,128,224 --pad 256
done
assert_tensor_status 0 gemm $a $b -o actual.npy --acc custom --step 16 --keep 10 --sum-type f32
assert_tensor_status 1 check gemm $a $b actual.npy --json report.json
assert_cause '^partial sums with the precision of f16; it passes with --acc custom --step 16'
assert_tensor_status 0 gen gemm --format mxfp4 --shape 128,128,256 -o narrow
a=narrow/a.safetensors b=narrow/b.safetensors
assert_tensor_status 0 gemm $a $b -o actual.npy --acc custom --step 8 --keep 11 --sum-round rtz --sum-type f32
assert_tensor_status 1 check gemm $a $b actual.npy --json report.json
assert_cause ' narrower accumulator; it passes with --width 1[2-4]'

a=g/a.safetensors b=g/b.safetensors

# One corrupted scale, in raw dumps: row 70 of A, block 5.
raw='g/a.bin:scales=g/a_scale.bin:global-scale=g/a_scale_2.bin g/b.bin:scales=g/b_scale.bin:global-scale=g/b_scale_2.bin'
# shellcheck disable=SC2086 # a list of words
check_raw_product() {
    assert_tensor_status 0 gemm $raw --format nvfp4 --shape 128,128,256 --swizzle none -o actual.bin
    assert_tensor_status "$1" check gemm $a $b actual.bin --shape 128,128,256 --out f32 --json report.json
}
check_raw_product 0
scale=$(od -An -tu1 -j $((70 * 16 + 5)) -N1 g/a_scale.bin)
patch_bytes g/a_scale.bin $((70 * 16 + 5)) "$(printf %x $((scale + 8)))"
check_raw_product 1
assert_cause '^a doubled block: number 5, k = 80 to 95'
assert_output_matches 'Cause: a doubled block' 'accounts for the ' '^ +row 70 of 128, columns'

# The files are correct, but the kernel received another layout.
assert_tensor_status 0 gen gemm --format mxfp4 --shape 128,128,256 --swizzle nvidia -o g
assert_tensor_status 0 gen gemm --format mxfp4 --shape 128,128,256 -o unswizzled
assert_gemm_cause 'B was handed to the kernel with no swizzle' $a unswizzled/b.safetensors:swizzle=nvidia

# The locations of the mismatches, which only the terminal report describes.
assert_tensor_status 0 gen gemm --format mxfp8-e4m3 --shape 130,70,64 --as raw -o g
head -c $((128 * 70 * 4)) g/expected.bin >actual.bin
head -c $((2 * 70 * 4)) /dev/zero >>actual.bin
assert_tensor_status 1 check gemm $a $b actual.bin --shape 130,70,64 --out f32
assert_output_matches 'rows 128 to 129 of 130' 'all in the tail: the rows past' 'every wrong output is zero' '^ +128 #+$'
assert_tensor_status 0 gemm $a $b --alpha 4 -o large.bin
head -c $((128 * 70 * 4)) g/expected.bin >actual.bin
tail -c $((2 * 70 * 4)) large.bin >>actual.bin
assert_tensor_status 1 check gemm $a $b actual.bin --shape 130,70,64 --out f32 --json report.json
assert_cause 'row = 128 to 129 were multiplied by 4$'

# Poisoned padding is never read by mxref, and gives NaN in a kernel that reads it.
assert_tensor_status 0 gen gemm --format mxfp4 --shape 3,5,1504 --pad 128 --swizzle nvidia --poison -o g
assert_tensor_status 0 check gemm $a $b g/expected.safetensors
assert_tensor_status 0 gemm $a:shape=3,1536 $b:shape=5,1536 -o actual.npy
assert_tensor_status 1 check gemm $a $b actual.npy --json report.json
assert_cause '^the padding past the K tail'
assert_output_matches 'every wrong output is NaN'
assert_tensor_status 2 check gemm $a:shape=3,1536 $b:shape=5,1536 actual.npy --json report.json
assert_json report.json '.tensors[0].status == "unchecked"' '.reason | test("every output is NaN or Inf")'

assert_tensor_status 0 gen gemm --a bf16 --b mxfp4 --shape awkward --out bf16 --alpha 2 --beta -0.5 --bias -o awkward
for directory in awkward/*; do
    set -- "$directory/a.safetensors" "$directory/b.safetensors" "$directory/expected.safetensors" --alpha 2 \
        --c "$directory/c.safetensors" --beta -0.5
    assert_tensor_status 0 check gemm "$@" --bias "$directory/bias.safetensors" --acc f32-chain
    assert_tensor_status 1 check gemm "$@"
done

# A named accumulator: the outputs must match bit for bit.
assert_tensor_status 0 gen gemm --format mxfp8-e4m3 --shape 20,20,256 -o g
assert_tensor_status 0 gemm $a $b --acc hopper -o actual.npy
assert_tensor_status 0 check gemm $a $b actual.npy --acc hopper
assert_tensor_status 0 check gemm $a $b actual.npy --width 14
assert_tensor_status 1 check gemm $a $b actual.npy --acc ada --json report.json
assert_json report.json '.mistakes[0].rule == "dot-bits"'
assert_cause 'it passes with --acc hopper'
assert_tensor_status 0 gemm $a $b --acc hopper --engine model -o model.npy
assert_status 0 cmp actual.npy model.npy

# Quantizers.
assert_tensor_status 0 gen quantize --format mxfp4 --in bf16 --shape 128,1024 -o q
assert_tensor_status 0 check quantize q/source.safetensors q/expected.safetensors --json report.json
assert_json report.json '.counts | .checked == 4096 and .failed + .noted == 0'
# assert_quantizer_cause CAUSE LAYOUT_OPTIONS OPTIONS...
assert_quantizer_cause() {
    cause=$1 layout_options=$2
    shift 2
    assert_tensor_status 0 quantize q/source.safetensors --format mxfp4 "$@" -o actual.safetensors
    assert_tensor_status 1 check quantize q/source.safetensors "actual.safetensors$layout_options" --json report.json
    assert_cause "$cause" '.tested == 4096 and .unexplained == 0'
}
assert_quantizer_cause 'passes with --round rna' '' --round rna
assert_quantizer_cause 'passes with --round rnz --scale rceil' '' --round rnz --scale rceil
assert_quantizer_cause 'passes with --flush out' '' --flush out
assert_quantizer_cause 'swapped nibbles' :packing=pairs --packing swapped
assert_quantizer_cause 'swizzle=nvidia, not none' :swizzle=none --swizzle nvidia
assert_quantizer_cause 'swizzle=none, not nvidia' :swizzle=nvidia
assert_tensor_status 0 quantize q/source.safetensors --format mxfp4 --zero-sign positive --zero-scale 7f -o actual.safetensors
assert_tensor_status 0 check quantize q/source.safetensors actual.safetensors
assert_output_matches 'free choice differs .*sign of a zero'
assert_tensor_status 1 check quantize q/source.safetensors actual.safetensors --profile torchao

assert_tensor_status 0 gen quantize --format nvfp4 --shape 40,75 --as raw -o q
assert_tensor_status 0 check quantize q/source.safetensors q/expected.safetensors
assert_tensor_status 1 check quantize q/source.safetensors q/expected.safetensors --tensor-scale inverse --json report.json
assert_cause 'an inverted tensor scale'
assert_tensor_status 2 check quantize q/source.safetensors q/expected.safetensors --global-scale nan --json report.json
assert_json report.json '.counts.checked == 0'
patch_bytes q/expected.x_scale.bin $((5 * 5 + 4)) 7f
assert_tensor_status 1 check quantize q/source.x.bin q/expected.x.bin --shape 40,75 --in f32 --format nvfp4 \
    --scales q/expected.x_scale.bin --global-scale 16 --json report.json
assert_json report.json '.counts | .failed == 1 and .checked == 200'
assert_output_matches 'row 5 of 40, column 64 of 75' 'all in the K tail: the last, short block'
