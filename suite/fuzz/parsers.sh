# shellcheck shell=sh
# Each parser, a command that reaches it, and valid files to start from.
# shellcheck disable=SC2034 # the scripts that source this use its variables
parsers='cases answers profile waivers report exports log npy safetensors gguf shards'

# Sets $command, which reads $file.
choose_parser() {
    file=input
    case $1 in
    cases | exports) command='verify input --stored-outputs' ;;
    answers) command='verify few.cases input' ;;
    log) command='verify one.cases --log input' ;;
    profile) command='verify few.cases --stored-outputs --profile input' ;;
    npy) file=input.npy command='tensor dequantize input.npy -o /dev/null' ;;
    safetensors) file=input.safetensors command='tensor dequantize input.safetensors -o output.safetensors' ;;
    gguf) file=input.gguf command='tensor dequantize input.gguf -o output.gguf' ;;
    shards) file=input.json command='tensor list input.json' ;;
    waivers) command='verify mismatch.cases --waive input' ;;
    report) command='merge input --json /dev/null --junit /dev/zero --html -' ;;
    *) fail "there is no parser $1" ;;
    esac
}

make_tensor_seeds() {
    mxref tensor gen quantize --format nvfp4 --in f16 --shape 2,2,64 -o small >/dev/null
    mxref tensor dequantize small/source.safetensors --out f16 -o small/x.npy
    number=0
    # shellcheck disable=SC2086 # a list of words
    while read -r parser keys; do
        number=$((number + 1))
        mxref tensor quantize small/x.npy --format $keys -o "seeds/$parser/$number.$parser"
    done <<END
gguf mxfp4
gguf nvfp4
safetensors mxfp4 --convention gpt-oss
safetensors mxfp8-e4m3 --convention mlx
safetensors nvfp4 --convention compressed-tensors
safetensors nvfp4 --convention torchao
safetensors mxfp6-e2m3 --convention torchao
safetensors mxfp6-e3m2 --packing dense --swizzle gfx1250 --pad 48
safetensors nvfp4 --swizzle gfx1250
safetensors mxfp6-e2m3 --convention compressed-tensors
safetensors mxint8 --axis 1 --block 3
safetensors mxfp4 --packing halves --shuffle amd-weights
END
    cp small/x.npy seeds/npy/default
    LC_ALL=C sed "s/'<f2'/'>f2'/; s/False/True /" small/x.npy >seeds/npy/transposed
    echo '{"weight_map": {"x": "small/source.safetensors"}}' >seeds/shards/index
}

make_seeds() {
    for parser in $parsers; do mkdir -p "seeds/$parser"; done
    make_tensor_seeds
    number=0
    while read -r section; do
        number=$((number + 1))
        # shellcheck disable=SC2086 # a list of words
        mxref gen $section --count 3 -o "seeds/cases/$number"
        for form in memh npy c; do
            # shellcheck disable=SC2086 # a list of words
            mxref gen $section --count 2 --as $form -o "seeds/exports/$number.$form"
        done
    done <<END
decode --type e8m0 --out f16
encode --type e4m3 --in f64 --round src --random-bits 9 --overflow ovf
quantize --format mxint8 --block 3 --in bf16 --scale threshold --threshold 1.6 --spec 1.0
quantize --format nvfp4 --block 2 --in f32 --tensor-scale inverse --order te
quantize --format mxfp6-e3m2 --block 2 --in f64 --scale search
dequantize --format mxfp4 --block 2 --out bf16 --flush both
dot --a mxfp8-e5m2 --b bf16 --block 2 --length 3 --addend yes --width 12
dot --a e4m3 --length 4 --acc mma-via-f16 --out f16 --addend yes
dot --a nvfp4 --block 4 --length 4 --acc custom --step 4 --group 2 --window 9 --join cdna3
dot --a e5m2 --length 2 --acc exact --out fixed70.32 --nan-flag yes --addend yes
END
    cat seeds/cases/* >few.cases
    mxref eval few.cases >seeds/answers/default
    sed 's/\</0x/g; s/$/\r/' seeds/answers/default >seeds/answers/prefixed
    { echo '@0 /* words */' && tr ' ' _ <seeds/answers/default; } >seeds/answers/memh
    printf '\223NUMPY\1\0v\0%-117s\n%0480d' \
        "{'descr': '<i8', 'fortran_order': False, 'shape': (60,), }" 0 | sed '2s/0/\x00/g' >seeds/answers/npy
    printf '%s\n' '@ quantize format=mxfp4 block=2' '40c00000 3f400000' >one.cases
    grep 'uart0: MXREF1' "$SOURCE/docs/rtl.md" >seeds/log/manual
    printf '@ encode type=e2m1\n3f800000 : 02\n40a00000 : 07 # tie\n' >mismatch.cases
    printf 'fault ties-away only=negative lanes=1-3,7 encode : a\nfault sticky-lost bits=2 # b\n' >seeds/waivers/faults
    printf 'family tie type=e2m1 : c\ncase 3 encode in=f32 : d\n' >seeds/waivers/cases
    for number in 3 7 10; do
        mxref verify seeds/cases/$number --stored-outputs --json seeds/report/pass-$number >/dev/null
        mxref eval seeds/cases/$number | tac >reversed
        mxref verify seeds/cases/$number reversed --waive seeds/waivers/cases --json seeds/report/fail-$number >/dev/null || true
    done
    mxref help keys | awk '/^[a-z].*:/ { key = $1; getline; getline; sub(/:/, "=", key)
        sub(/\.\..*/, "", $NF); print key $NF >("seeds/profile/" NR) }'
}
