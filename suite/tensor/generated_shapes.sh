# shellcheck shell=sh source=tensor/tensors.sh
# `tensor gen`: the codes that it covers, batches, the named sets of shapes, and NVFP4 sources.
. "$SOURCE/suite/tensor/tensors.sh"
a=g/a.safetensors b=g/b.safetensors

# count_distinct FILE BYTES: the number of different rows of that many bytes.
count_distinct() {
    od -An -v -tx1 -w"$2" "$1" | sort -u | wc -l
}

# assert_code_count FILE COUNT: the file has at least that many different bytes.
assert_code_count() {
    [ "$(count_distinct "$1" 1)" -ge "$2" ] || fail "$1 has $(count_distinct "$1" 1) codes, not $2"
}

# Every finite element code and NVFP4 scale occurs, and no two rows have the same scales.
while read -r format element_count scale_count block_count; do
    assert_tensor_status 0 gen gemm --format "$format" --shape 512,512,1024 --as raw -o g
    for name in a b; do
        assert_code_count g/$name.bin "$element_count"
        assert_code_count g/${name}_scale.bin "$scale_count"
        [ "$(count_distinct g/${name}_scale.bin "$block_count")" = 512 ] || fail "$format: equal rows"
    done
done <<END
mxfp8-e4m3 254 160 32
mxfp8-e5m2 248 160 32
mxfp6-e2m3 64 160 32
mxfp6-e3m2 64 160 32
nvfp4 240 126 64
END

# Each matrix has its own tensor scale, and the addends suit every matrix.
for out in f32 f16; do
    for options in '' '--broadcast a' '--broadcast b --bias' '--tensor-scale inverse --bias'; do
        # shellcheck disable=SC2086 # a list of words
        assert_tensor_status 0 gen gemm --format nvfp4 --shape 4,5,6,96 --out $out --beta 2 $options -o g
        case $options in *bias) set -- --bias g/bias.safetensors ;; *) set -- ;; esac
        assert_tensor_status 0 check gemm $a $b g/expected.safetensors --c g/c.safetensors --beta 2 "$@" \
            --json report.json
        assert_json report.json '.counts.checked == 120 and .counts.exact == 120'
    done
done
assert_tensor_status 0 gen gemm --format nvfp4 --shape 8,2,2,32 --broadcast a --as raw -o g
[ "$(count_distinct g/b_scale_2.bin 4)" = 8 ] || fail "two matrices of B share a tensor scale"
[ "$(wc -c <g/a.bin)" = 32 ] || fail "A is not one matrix"
assert_tensor_status 2 gen gemm --format nvfp4 --shape 2,2,32 --broadcast a -o g
assert_output_matches 'broadcast needs a batch'

# An inexact beta: 0.37 passes, and its bf16 and f16 neighbours fail.
for out in f32 bf16; do
    assert_tensor_status 0 gen gemm --format mxfp4 --shape 32,32,1024 --out $out --beta 0.37 -o g
    for beta in 0.37:0 0.369140625:1 0.3701171875:1; do
        set -- --c g/c.safetensors --out $out
        assert_tensor_status 0 gemm $a $b "$@" --beta "${beta%:*}" --acc f32-chain -o d.npy
        assert_tensor_status "${beta#*:}" check gemm $a $b d.npy "$@" --beta 0.37
    done
done

assert_tensor_status 0 gen gemm --format nvfp4 --shape awkward --out bf16 -o awkward
assert_output_matches '/1x7x2080:' '/5x3x352:' '/3x5x66x96:' '/2x33x12x320:' '/1090x1220x96:'
for directory in awkward/*; do
    set -- "$directory/a.safetensors" "$directory/b.safetensors"
    assert_tensor_status 0 gemm "$@" --acc blackwell-fp4 --out bf16 -o d.safetensors
    assert_tensor_status 0 check gemm "$@" d.safetensors
    # That shape's tensor scales are inexact.
    [ "$directory" = awkward/35x37x64 ] || assert_same_values d.safetensors "$directory/expected.safetensors"
done

# The large shapes state their size first. A limit on the file size then stops them.
# assert_large_size PATTERN ARGUMENTS...
assert_large_size() {
    pattern=$1
    shift
    assert_status 2 sh -c 'trap "" XFSZ; ulimit -f 8; exec mxref tensor gen "$@" --shape large -o large' - "$@"
    assert_output_matches "$pattern"
}
assert_large_size '^4100x4360x160 and 520739x8x4128 need about 1\.2 GB' gemm --format mxfp4
assert_large_size ' 520739x4128 need about 5\.4 GB' quantize --format mxfp4 --in bf16

# An NVFP4 source needs a tensor scale, from the amax of the whole tensor, at every shape. Its other
# values are at most 2560 / 2688 of that amax, which gives a tensor scale of 15.24.
assert_tensor_status 0 gen quantize --format nvfp4 --in bf16 --shape awkward -o sources
assert_output_matches '/1x2080:' '/3x5x96:'
for directory in sources/*; do
    source_file=$directory/source.safetensors
    assert_tensor_status 0 check quantize "$source_file" "$directory/expected.safetensors"
    for options in '--tensor-scale no' '--global-scale 15.24'; do
        # shellcheck disable=SC2086 # a list of words
        assert_tensor_status 0 quantize "$source_file" --format nvfp4 $options -o q.safetensors
        assert_tensor_status 2 check quantize "$source_file" q.safetensors
        assert_output_matches 'clipped block'
    done
done

# By default the amax is the last value, and negative: -43008 is c728 in bf16.
assert_tensor_status 0 gen quantize --format nvfp4 --in bf16 --shape 2,3,40 --as raw -o q
[ "$(tail -c 2 q/source.x.bin | od -An -tx2 | xargs)" = c728 ] || fail "the amax is not last"
od -An -v -tx1 q/expected.x_scale.bin | grep -q ' 0[1-7]' || fail "no scale is subnormal"
