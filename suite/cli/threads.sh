# shellcheck shell=sh source=support/shell.sh
# All that uses threads, under ThreadSanitizer.
. "$SOURCE/suite/support/shell.sh"

work=$BUILD/threads
mkdir -p "$work"
[ -f "$work/Makefile" ] || assert_status 0 env -C "$work" "$SOURCE/configure" --without-cuda CC=clang-22 \
    --disable-shared --enable-static CFLAGS='-O1 -g1 -fsanitize=thread'
assert_status 0 make -C "$work" -j"$(nproc)" mxref
export TSAN_OPTIONS='exitcode=66 halt_on_error=1'

while read -r status command; do
    # shellcheck disable=SC2046,SC2086 # lists of words
    assert_status "$status" "$work/mxref" ${command%% -- *} --threads 4 $(echo "$command" | sed -n 's/.* -- /-- /p') </dev/null
    assert_output_lacks ThreadSanitizer
done <<'END'
0 gen quantize --format mxfp4 --in f32 --level full -o cases
0 gen dot --format mxint8 --count 9000 --no-free -o dots
0 gen encode --type e4m3 --in f32 --overflow sat --level full --as memh -o vectors.memh
0 verify cases --stored-outputs
0 run dot --format mxfp4 --engine model -- mxref eval
1 run --format mxfp4 --html report.html -- mxref eval --round rna
0 identify dot --a e4m3 --length 32 -- mxref eval --acc hopper
0 tensor gen quantize --format mxfp4 --shape 2048,2048 -o blocks
0 tensor quantize blocks/source.safetensors --format nvfp4 -o quantized.safetensors
0 tensor check quantize blocks/source.safetensors quantized.safetensors
0 tensor dequantize quantized.safetensors -o values.npy
0 tensor error values.npy --format mxfp4
0 tensor gen gemm --format mxfp8-e4m3 --shape 600,520,512 -o work
0 tensor gemm work/a.safetensors work/b.safetensors --acc blackwell -o chip.npy
0 tensor check gemm work/a.safetensors work/b.safetensors chip.npy
0 tensor gemm work/a.safetensors work/b.safetensors --alpha 2 -o twice.npy
1 tensor check gemm work/a.safetensors work/b.safetensors twice.npy
END
