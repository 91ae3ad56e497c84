# shellcheck shell=sh source=support/shell.sh
# Adds INT4 and MXINT4 to a copy of the sources by the manual's recipe, and tests the result on
# every engine. An INT4 code is a 4-bit two's complement integer, and its value is that times 2^-2.
. "$SOURCE/suite/support/shell.sh"

# insert_before FILE PATTERN LINE: exactly one line of FILE must match PATTERN.
insert_before() {
    PATTERN=$2 LINE=$3 awk '$0 ~ ENVIRON["PATTERN"] { print ENVIRON["LINE"]; match_count++ }
        { print } END { exit match_count != 1 }' "$1" >patched ||
        fail "$1 does not have exactly one line that matches $2"
    mv patched "$1"
}

apply_recipe() {
    insert_before tree/src/format/types.h '^ *MX_F32,' 'MX_INT4,'
    insert_before tree/src/format/types.c '^ *\[MX_INT8\] *=' \
        '[MX_INT4] = {"int4", 4, 1, 2, 1, MX_NO_SPECIALS, 0x07, .clause = "test", .is_integer = true},'
    insert_before tree/src/format/types.h '^ *MX_MXINT8,' 'MX_MXINT4,'
    insert_before tree/src/format/types.c '^ *\[MX_MXINT8\] *=' \
        '[MX_MXINT4] = {"mxint4", &mx_types[MX_INT4], &mx_types[MX_E8M0], 32, .is_standard = true},'
}

build_command() (
    cd tree && ./configure --quiet --without-cuda --disable-dependency-tracking CFLAGS=-O0 &&
        "${MAKE:-make}" -s mxref
)

# repeat_text COUNT TEXT: prints COUNT copies on one line, with spaces between.
repeat_text() {
    yes "$2" | head -n "$1" | paste -s -d ' ' -
}

print_known_answers() {
    cat <<END
@ decode type=int4
00 : 00000000
01 : 3e800000 # 0.25
02 : 3f000000
03 : 3f400000
04 : 3f800000 # 1
05 : 3fa00000
06 : 3fc00000
07 : 3fe00000 # 1.75
08 : c0000000 # -2
09 : bfe00000
0a : bfc00000
0b : bfa00000
0c : bf800000 # -1
0d : bf400000
0e : bf000000
0f : be800000 # -0.25
@ encode type=int4
80000000 : 00 # -0
be000000 : 00 # -0.125, a tie
be000001 : 0f
3ec00000 : 02 # 0.375, a tie
bec00000 : 0e
bf200000 : 0e # -0.625, a tie
bf800000 : 0c # -1
3ff00000 : 07 # 1.875 rounds to 2, and saturates
c0000000 : 09 # -2 saturates, since 08 is unused by default
ff800000 : 09 # -Inf
@ encode type=int4 int8-min=-128
bfefffff : 09
bff00000 : 08 # -1.875, a tie
@ encode type=int4 round=rtz
be7fffff : 00 # just above -0.25
bf7fffff : 0d # just above -1
@ encode type=int4 round=sra random-bits=2
be000000 01 : 00 # -0.125 has the fraction 2/4, and 2 + 1 < 4
be000000 02 : 0f
@ quantize format=mxint4
# (6, -3, 1.5, -0.5) / 2^2 = (1.5, -0.75, 0.375, -0.125); the last two are ties.
$(repeat_text 8 '40c00000 c0400000 3fc00000 bf000000') : 81 $(repeat_text 8 '06 0d 02 00')
@ dequantize format=mxint4
# (1.5, -0.75, 0.5, -2) * 2^2 = (6, -3, 2, -8)
81 $(repeat_text 8 '06 0d 02 08') : $(repeat_text 8 '40c00000 c0400000 40000000 c1000000')
@ dot a=mxint4 acc=exact
# 2^2 * 2^-1 * 8 * (1.5 * 1 + -0.75 * -0.25 + 0.5 * -2 + -2 * 1.75) = -45
81 $(repeat_text 8 '06 0d 02 08') 7e $(repeat_text 8 '04 0f 08 07') : c2340000
END
}

# assert_engines_print EXPECTED_FILE CASE_FILE: every engine answers the cases with those lines.
assert_engines_print() {
    [ -s "$1" ] || fail "$2 has no cases"
    for engine in $engines; do
        assert_status 0 mxref eval --engine "$engine" "$2"
        cmp output "$1" || fail "engine $engine differs on $(grep -m 1 '^@' "$2")"
    done
}

test_engines_give_known_answers() {
    # A batch with fewer rows than a vector has lanes would run on the scalar path.
    print_known_answers | awk '{ for (i = / : / ? 16 : 1; i > 0; i--) print }' >known.cases
    sed -n 's/ *#.*//; s/.* : //p' known.cases >expected
    assert_engines_print expected known.cases
}

test_engines_match_model() {
    while read -r selection; do
        case $selection in *--count*) ;; *) selection="$selection --count 1500" ;; esac
        # shellcheck disable=SC2086 # an operation and its keys
        assert_status 0 mxref gen $selection --inputs-only -o generated.cases
        mxref eval --engine model generated.cases >expected
        assert_engines_print expected generated.cases
    done <<END
decode --type int4
decode --type int4 --out bf16
encode --type int4
encode --type int4 --in f64 --round rdn --int8-min -128
encode --type int4 --round rna --flush both
encode --type int4 --round src --random-bits 16
quantize --format mxint4
quantize --format mxint4 --in f32 --round rup --block 48
quantize --format mxint4 --in f32 --round sra --scale rceil
quantize --format mxint4 --in bf16 --scale nearest --int8-min -128
quantize --format mxint4 --in f32 --scale search --count 300
dequantize --format mxint4
dequantize --format mxint4 --out f16
dot --a mxint4 --acc exact
dot --a mxint4 --b mxfp8-e4m3 --acc f32-chain
dot --a int4 --acc hopper
dot --a int4 --b int8 --acc exact --out fixed24.8
END
}

test_run_passes_model() {
    assert_status 0 mxref run --format mxint4 --count 1000 --json pass.json -- mxref eval --engine model
    assert_json pass.json '.counts.checked > 0 and .counts.skipped == 0' \
        '[.sections[].operation] | contains(["quantize", "dequantize", "dot"])'
}

# assert_first_cause FAULT ARGUMENT...: the run fails, and FAULT explains all of each section.
assert_first_cause() {
    fault=$1
    shift
    assert_status 1 mxref run --json fail.json "$@"
    assert_json fail.json '.sections != []' "all(.sections[];
        .diagnosis.causes[0].fault == \"$fault\" and .diagnosis.causes[0].cases == .counts.failed)"
}

test_run_diagnoses_faults() {
    assert_first_cause truncates encode --type int4 --in f32 -- mxref eval --round rtz
    assert_first_cause ties-away quantize --format mxint4 --in f32 -- mxref eval --round rna
    assert_first_cause int8-ones-complement encode --type int4 --in f32 -- \
        sh -c 'mxref eval --int8-min -127 | tr 9abcdef 89abcde'
}

# assert_bytes FILE COUNT BYTES: FILE is COUNT copies of those bytes, which are in hexadecimal.
assert_bytes() {
    [ "$(od -An -v -tx1 "$1" | tr -d ' \n')" = "$(repeat_text "$2" "$3" | tr -d ' ')" ] ||
        fail "$1 is not $2 copies of $3"
}

test_tensors_give_known_answers() {
    # 16 rows of 8 copies of (6, -3, 1.5, -0.5), which quantize to (6, -3, 2, 0).
    for _ in $(seq 128); do
        printf '\000\000\300\100\000\000\100\300\000\000\300\077\000\000\000\277'
    done >values.bin
    for engine in $engines; do
        assert_status 0 mxref tensor quantize values.bin --type f32 --shape 16,32 --format mxint4 \
            --engine "$engine" -o quantized.safetensors
        assert_status 0 mxref tensor dequantize quantized.safetensors --engine "$engine" \
            -o dequantized.bin
        assert_bytes dequantized.bin 128 '0000c040 000040c0 00000040 00000000'
        assert_status 0 mxref tensor gemm quantized.safetensors quantized.safetensors \
            --engine "$engine" -o product.bin
        assert_bytes product.bin 256 0000c443 # 8 * (36 + 9 + 4) = 392
    done
}

test_generated_tensors_match_model() {
    assert_status 0 mxref tensor gen gemm --format mxint4 --shape 20,18,96 -o operands
    set -- operands/a.safetensors operands/b.safetensors
    assert_status 0 mxref tensor gemm "$@" --engine model -o expected.npy
    assert_status 0 mxref tensor check gemm "$@" expected.npy
    assert_status 0 mxref tensor quantize expected.npy --format mxint4 --engine model \
        -o expected.safetensors
    assert_status 0 mxref tensor check quantize expected.npy expected.safetensors
    for engine in $engines; do
        assert_status 0 mxref tensor gemm "$@" --engine "$engine" -o actual.npy
        cmp actual.npy expected.npy || fail "tensor gemm differs on engine $engine"
        assert_status 0 mxref tensor quantize expected.npy --format mxint4 --engine "$engine" \
            -o actual.safetensors
        cmp actual.safetensors expected.safetensors ||
            fail "tensor quantize differs on engine $engine"
    done
}

assert_status 0 "${MAKE:-make}" -s -C "$BUILD" distdir distdir="$PWD/tree"
apply_recipe
assert_status 0 build_command
PATH=$PWD/tree:$PATH

# The other paths depend on the processor.
engines='model scalar portable'
for path in neon avx2 avx512 avx512-vnni; do
    if printf '@ decode type=int8\n00\n' | mxref eval --engine "$path" >/dev/null 2>&1; then
        engines="$engines $path"
    fi
done

test_engines_give_known_answers
test_engines_match_model
test_run_passes_model
test_run_diagnoses_faults
test_tensors_give_known_answers
test_generated_tensors_match_model
echo "INT4 passes on: $engines"
