# shellcheck shell=sh source=tensor/tensors.sh
# A faulty kernel is `tensor gemm` on operands that awk has rearranged.
. "$SOURCE/suite/tensor/tensors.sh"

# map_bytes SOURCE DESTINATION ROW_LENGTH EXPRESSION: byte i, at row r and column c, becomes the awk
# expression, in which x is the source and nvidia(r, c, tile_stride) is an offset in 128x4 tiles.
map_bytes() {
    od -An -v -tu1 "$1" | awk -v n="$3" '
        function nvidia(r, c, tile_stride) {
            return int(r / 128) * tile_stride + int(c / 4) * 512 + r % 32 * 16 + int(r % 128 / 32) * 4 + c % 4
        }
        { for (i = 1; i <= NF; i++) x[count++] = $i }
        END { for (i = 0; i < count; i++) { r = int(i / n); c = i % n; printf "%c", 0 + ('"$4"') } }' >"$2"
}

# generate FORMAT SHAPE [OPTIONS...]: operands in g, and in k the copy that the kernel reads.
generate() {
    format=$1 shape=$2
    shift 2
    assert_tensor_status 0 gen gemm --format "$format" --shape "$shape" --as raw "$@" -o g
    reset_operands
}

reset_operands() {
    rm -rf k
    cp -R g k
}

# run_kernel [OPTIONS...]: the product of the operands in k, whose scales are row-major.
# shellcheck disable=SC2120 # the scripts that source this file pass options
run_kernel() {
    a=k/a.bin:scales=k/a_scale.bin b=k/b.bin:scales=k/b_scale.bin
    if [ "$format" = nvfp4 ]; then
        a=$a:global-scale=k/a_scale_2.bin b=$b:global-scale=k/b_scale_2.bin
    fi
    assert_tensor_status 0 gemm "$a" "$b" --format "$format" --shape "$shape" --swizzle none "$@" -o d.bin
}

# assert_solved CAUSE [OPTIONS...]: d.bin fails against g, and that cause explains every output.
assert_solved() {
    cause=$1
    shift
    assert_tensor_status 1 check gemm g/a.safetensors g/b.safetensors d.bin --shape "$shape" --out f32 "$@" --json report.json
    assert_cause "$cause" '.unexplained == 0'
    assert_output_lacks 'passes with --width'
}

# assert_operand_fault FILE ROW_LENGTH EXPRESSION CAUSE
assert_operand_fault() {
    reset_operands
    map_bytes "g/$1.bin" "k/$1.bin" "$2" "$3"
    run_kernel
    assert_solved "$4"
}
