# shellcheck shell=sh source=tensor/tensors.sh
# On the operands of `tensor gen gemm`, each correct variant of reference_kernel.c passes and each
# fault fails. `make check-generated-operands` runs every result type, with more shapes and seeds.
. "$SOURCE/suite/tensor/tensors.sh"
a=g/a.safetensors b=g/b.safetensors

# get_cause_pattern VARIANT OUT: prints nothing if too few outputs show the fault to name it.
get_cause_pattern() {
    case $1 in
    *SUBNORMAL_SCALE_IS_ZERO | *SCALE_00_IS_ZERO) echo 'scales were read as zero where they are subnormal' ;;
    *SCALE_IS_FLUSHED_IN_F16) echo 'scales were flushed to zero below 2\^-' ;;
    F16_SUM_OVERFLOWS) [ "$2" = bf16 ] || echo 'a 16-bit intermediate overflows' ;;
    *FIRST_TENSOR_SCALE) echo 'tensor scales were read with matrix 0 for every matrix' ;;
    BF16_ALPHA) echo 'alpha was rounded to bf16' ;;
    TRUNCATING_STORE) echo '^the store truncates' ;;
    EXPONENT_WRAPS_AT_6_BITS) echo 'wraps at 6 bits' ;;
    TF32_SPLIT_K) echo '^split-K: the partial sums of 3 slices of K were rounded to .*f16' ;;
    esac
}

# assert_variants A B OUT ALPHA M N K SEED
assert_variants() {
    assert_tensor_status 0 gen gemm --a "$1" --b "$2" --out "$3" --alpha "$4" --shape "2,$5,$6,$7" \
        --seed "$8" --as raw -o g
    "$BUILD/suite/tensor/reference_kernel" g "$1" "$2" "$3" 2 "$5" "$6" "$7" "$4" >variants
    [ "$(wc -l <variants)" -ge 14 ] || fail "too few variants: $*"
    assert_tensor_status 0 check gemm $a $b g/expected.safetensors --alpha "$4"
    [ "$4" != 1 ] || assert_output_matches '^Every output has one right answer'
    while read -r name variant_status; do
        echo "$* $name"
        # An inexact alpha and 4096 terms give an interval that holds three roundings to tf32.
        case "$1 $3 $4 $7 $name" in nvfp4\ *f16\ 0.37\ 4096\ TF32_SPLIT_K) variant_status=2 ;; esac
        pattern=$(get_cause_pattern "$name" "$3")
        [ -z "${MXREF_TEST_ALL-}" ] || [ "$variant_status" = 2 ] || pattern=
        diagnosis_option=--no-diagnosis
        [ -z "$pattern" ] || diagnosis_option=
        assert_tensor_status "$variant_status" check gemm $a $b "$name.bin:type=f32:shape=2,$5,$6" \
            --out "$3" --alpha "$4" --json report.json ${diagnosis_option:+"$diagnosis_option"}
        [ -z "$pattern" ] || assert_cause "$pattern" '.unexplained == 0'
    done <variants
}

while read -r a_format b_format out alpha; do
    if [ -z "${MXREF_TEST_ALL-}" ]; then
        assert_variants "$a_format" "$b_format" "$out" "$alpha" 12 14 288 1
        continue
    fi
    for out in f32 bf16 f16; do
        assert_variants "$a_format" "$b_format" $out "$alpha" 12 14 288 1
        assert_variants "$a_format" "$b_format" $out "$alpha" 33 40 4096 2
    done
done <<END
mxfp4 mxfp4 bf16 1
nvfp4 nvfp4 f32 0.37
nvfp4 nvfp4 bf16 1
f16 nvfp4 f16 1
bf16 mxfp4 bf16 0.37
mxfp8-e4m3 mxfp8-e5m2 f32 1
f32 mxfp6-e2m3 f32 1
e4m3 e4m3 f16 0.37
END
