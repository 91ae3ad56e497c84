# shellcheck shell=sh source=tensor/tensors.sh
# The store's rounding of a GEMM result, and the epilogue before it.
. "$SOURCE/suite/tensor/tensors.sh"
a=g/a.safetensors b=g/b.safetensors d=d.safetensors

# Generated operands have results that depend on the store's rounding mode.
# shellcheck disable=SC2086 # lists of words
for operands in '--format mxfp4' '--format nvfp4' '--a bf16 --b mxfp4' '--a e4m3'; do
    for out in bf16 f16; do
        assert_tensor_status 0 gen gemm $operands --shape 24,24,512 --out $out -o g
        assert_tensor_status 0 check gemm $a $b g/expected.safetensors --json report.json
        assert_json report.json '.counts.exact == 576 and .counts.checked == 576'
        for mode in rna rnz rtz rup rdn rto; do
            assert_tensor_status 0 gemm $a $b --out $out --store-round $mode -o $d
            assert_tensor_status 0 check gemm $a $b $d --store-round $mode
            assert_tensor_status 1 check gemm $a $b $d --json report.json
            assert_cause "^the store.*--store-round $mode"
            assert_tensor_status 1 check gemm $a $b $d --acc f32-chain
        done
    done
done

# shellcheck disable=SC2086 # lists of words
for keys in '--format mxfp4 --shape 1,40,256' '--format mxfp8-e4m3 --shape 7,5,33' \
    '--format mxfp8-e4m3 --shape 16,16,64 --width 14' '--format mxfp4 --shape 32,32,128 --width 14'; do
    assert_tensor_status 0 gen gemm $keys --out f16 -o g
    assert_tensor_status 0 gemm $a $b --out f16 --store-round rtz -o $d
    assert_tensor_status 1 check gemm $a $b $d
done

# 1 + 3 x 2^-9 is stored as 1 + 2^-7, and 0.37 x 1 as 0.37.
# assert_bytes HEX GEMM_ARGUMENTS...
assert_bytes() {
    expected=$1
    shift
    for engine in emu model; do
        assert_tensor_status 0 gemm "$@" --type e4m3 --engine $engine -o d.bin
        [ "$(od -An -tx1 d.bin | xargs)" = "$expected" ] || fail "$engine: $(od -An -tx1 d.bin)"
    done
}
write_bytes 38 03 >a.bin
write_bytes 38 38 >b.bin
write_bytes 38 >one.bin
assert_bytes '81 3f' a.bin b.bin --shape 1,1,2 --out bf16
assert_bytes '80 3f' a.bin b.bin --shape 1,1,2 --out bf16 --store-round rtz
assert_bytes '00 c0' a.bin b.bin --shape 1,1,2 --out bf16 --store-round rup --alpha -2
assert_bytes 'a4 70 bd 3e' one.bin one.bin --shape 1,1,1 --alpha 0.37
assert_bytes 'a4 70 bd 3e' one.bin one.bin --shape 1,1,1 --alpha 0.37 --acc hopper

# The fast epilogue equals the model's.
write_random_e4m3 codes.bin 3 9 80
assert_tensor_status 0 dequantize codes.bin --type e4m3 --shape 9,80 -o values.npy
assert_tensor_status 0 quantize values.npy --format nvfp4 -o a.safetensors
assert_tensor_status 0 quantize values.npy --format nvfp4 --tensor-scale inverse -o b.safetensors
assert_tensor_status 0 gemm a.safetensors a.safetensors --alpha -0.37 -o c.safetensors
assert_tensor_status 0 dequantize codes.bin --type e4m3 --shape 720 -o all.bin
head -c 36 all.bin >bias.bin
# shellcheck disable=SC2086 # lists of words
for keys in '--acc exact --out f64' '--acc exact --out f32' '--acc exact --out bf16' \
    '--acc blackwell-fp4 --out f32' '--acc hopper --out f16' '--acc f32-tree --out bf16'; do
    for epilogue in '--alpha 0.37' '--alpha 0.37 --c c.safetensors' '--alpha -1e38' \
        '--alpha 1e-42 --zero-sign positive' '--alpha 3 --beta -1.7 --c c.safetensors --bias bias.bin:type=f32:shape=9'; do
        for mode in rne rtz rup; do
            set -- a.safetensors b.safetensors $keys $epilogue --store-round $mode
            assert_tensor_status 0 gemm "$@" -o emu.npy
            assert_tensor_status 0 gemm "$@" --engine model -o model.npy
            cmp emu.npy model.npy || fail "the engines differ: $*"
        done
    done
done
