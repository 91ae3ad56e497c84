# shellcheck shell=sh source=support/shell.sh
# A case file as people save or type it reads the same; anything else names file, line and cause.
. "$SOURCE/suite/support/shell.sh"

cat >clean <<'END'
# A comment.
@ quantize format=mxfp4 block=4 cases=2
40c00000 3f400000 bf000000 00000000 : 7f 07 02 09 00 # a tie
41400000 3fc00000 40000000 c1400000 : 80 07 02 02 0f

@ dot a=e4m3 length=2 acc=exact out=fixed72.18
38 b8 40 c8 : 000000000000180000
END
printf '7f 07 02 09 00\n80 07 02 02 0f\n000000000000180000\n' >answers

# assert_equivalent COMMAND: the files read the same after this filter.
assert_equivalent() {
    sh -c "$1" <clean >variant
    assert_status 0 mxref eval variant
    cmp output answers || fail "$1 reads differently"
    assert_status 0 mxref verify variant --json report.json
    assert_json report.json '.counts.checked == 3'
    sh -c "$1" <answers >variant
    assert_status 0 mxref verify clean variant
}
assert_equivalent cat
assert_equivalent "sed 's/\$/\r/'"
assert_equivalent "printf '\357\273\277'; cat"
assert_equivalent 'head -c -1'
assert_equivalent "tr ' ' '\t'"
assert_equivalent "sed 's/^/  /; s/ /   /g; s/\$/ /; G'"
assert_equivalent "sed '/^[#@]/!y/abcdef/ABCDEF/'"
assert_equivalent "sed -E '/^[#@]/!s/\\b0+([0-9a-f])/\\1/g'"
assert_equivalent "sed -E 's/#.*//; /^@/!s/\\b[0-9a-f]+/0x&/g'"
assert_equivalent "sed 's/ : /:/; s/=/ = /g; s/^@ /@/'"

# assert_rejected LINE CAUSE TEXT
assert_rejected() {
    # shellcheck disable=SC2059 # the text has escapes
    printf "$3" >bad
    for command in "verify bad" "eval bad" "run --cases bad -- touch started"; do
        # shellcheck disable=SC2086 # a list of words
        assert_status 2 mxref $command
        assert_output_matches "^mxref: bad:$1: .*$2"
    done
    [ ! -f started ] || fail "a bad file started the implementation"
}
assert_rejected 1 'before any section' '3f800000 : 38\n'
assert_rejected 1 "unknown operation 'encoded'" '@ encoded\n'
assert_rejected 2 "unknown key 'rounding'" '\n@ encode rounding=rne\n'
assert_rejected 1 'round cannot be' '@ encode round=nearest\n'
assert_rejected 1 'cases cannot be' '@ encode cases=-1\n'
assert_rejected 1 'says cases=2 but has 1' '@ encode cases=2\n3f800000 : 38\n'
assert_rejected 1 'says cases=2 but has 1' '@ encode cases=2\n3f800000 : 38\n@ decode\n'
assert_rejected 3 'one case more' '@ encode cases=1\n3f800000 : 38\n3f800000 : 38\n'
assert_rejected 2 "'10' is too wide for e2m1" '@ decode type=e2m1\n10 : 0\n'
assert_rejected 2 "'40' is too wide for e2m3" '@ dequantize format=mxfp6-e2m3 block=8\n7f 40 00 00 00 00 00 00 00\n'
assert_rejected 2 'too wide for bf16' '@ encode in=bf16\n3f800000 : 38\n'
assert_rejected 2 '1 input field to a case, but the line has 2' '@ encode\n3f800000 38\n'
assert_rejected 2 '1 output field to a case, but the line has 0' '@ encode\n3f800000 :\n'
assert_rejected 2 "'1.5' is not a field's bits" '@ encode\n1.5 : 3c\n'
assert_rejected 2 "'3f80000x' is not" '@ encode\n3f80000x : 38\n'
assert_rejected 3 '0x on every field' '@ encode\n3f800000 : 38\n0x3f800000 : 38\n'
assert_rejected 2 '0x on every field' '@ encode\n0x3f800000 : 38\n'
assert_rejected 1 'UTF-16' '\377\376@\0 \0e\0\n\0'
assert_rejected 1 'carriage return' '# old Mac\r@ encode\r3f800000 : 00\r'
assert_rejected 2 '\\x1b\[2J' '@ encode\n\033[2J : 38\n'

assert_status 2 mxref verify no-such-file
assert_output_matches 'cannot open no-such-file'
assert_status 2 mxref verify .
assert_output_matches 'cannot read .: Is a directory'
assert_status 2 mxref verify clean:5
assert_output_matches 'clean:5: there is no case or section'
assert_status 0 mxref verify clean:4 --json report.json
assert_json report.json '.counts.checked == 1'
assert_status 0 mxref verify clean:7 answers
assert_status 0 mxref run --cases clean:2 --json report.json -- mxref eval
assert_json report.json '.counts.checked == 2'
assert_status 0 mxref run dot --cases clean -- sh -c 'tee received | mxref eval'
grep -q '^@ dot .* cases=1$' received || fail "the implementation was not told the count"

printf 'scale=rceil\nblock=many\n' >profile
assert_status 2 mxref gen --profile profile
assert_output_matches 'profile:2: block cannot be'

# assert_usage_error PATTERN ARGUMENTS...
assert_usage_error() {
    cause=$1
    shift
    assert_status 2 mxref "$@"
    assert_output_matches "$cause"
}
assert_usage_error 'unknown command' frobnicate
assert_usage_error "no option or key '--colour'" gen --colour red
assert_usage_error "decode has no key 'scale'" gen decode --scale rceil
assert_usage_error 'threshold=1.5 needs scale=threshold' gen --threshold 1.5
assert_usage_error 'given twice' gen --format mxfp4 --format mxint8
assert_usage_error 'needs a value' gen --format
assert_usage_error 'a key is --key value' gen quantize format=mxfp4
assert_usage_error 'goes after --' run quantize ./dut
assert_usage_error 'one implementation' run
assert_usage_error 'count cannot be' gen --count 1e6
assert_usage_error 'timeout cannot be' run --timeout soon -- cat
assert_usage_error 'no format, type or accumulator' formats fp5
assert_status 0 mxref formats mxfp4
assert_output_matches '^0f +-6$'
assert_status 0 mxref formats
assert_output_matches '^cdna3 .*simulator$' '^blackwell-fp4 .*silicon'
