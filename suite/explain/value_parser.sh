# shellcheck shell=sh source=support/shell.sh
# The syntax of the values that explain accepts, and its errors.
. "$SOURCE/suite/support/shell.sh"

# assert_parsed_fields FIELDS ARGUMENTS...: the case has these input fields.
assert_parsed_fields() {
    expected_fields=$1
    shift
    assert_status 0 mxref explain --verbose "$@"
    assert_output_matches "^case +$expected_fields :"
}

for token in 0.75 .75 +0.75 7.5e-1 0x1.8p-1 1.5x2^-1 '3*2^-2' 3f400000 3F400000 0x3f400000 '[0.75]'; do
    assert_parsed_fields 3f400000 encode "$token"
    assert_output_lacks '^note'
done
assert_parsed_fields ff800000 encode -inf
assert_parsed_fields 7fc00000 encode NaN
assert_parsed_fields 80000000 encode -0
assert_parsed_fields 80400000 encode -2^-127
assert_parsed_fields 7f800000 encode 1e99999999999999999999
assert_parsed_fields 00000000 encode 2^-99999999999999999999
# Just above a tie, which a double cannot distinguish from the tie.
assert_parsed_fields 3f800001 encode 1.00000005960464477539062500000000001
assert_output_matches 'is rounded to fit'
assert_parsed_fields 3f81 encode --in bf16 1.0039062500000000000000001

assert_parsed_fields 40e00000 encode 40e00000
assert_output_matches '40e00000 is read as bits'
assert_parsed_fields 42200000 encode +40e00000
assert_parsed_fields 43e00000 encode 448
assert_parsed_fields 07 decode --type e2m1 7
assert_parsed_fields 07 decode --type e2m1 6.0

fp4='--format mxfp4 --block 3'
# shellcheck disable=SC2086 # lists of words
{
    assert_parsed_fields '40800000 bf400000 00000000' quantize $fp4 4 -0.75
    assert_parsed_fields '40800000 bf400000 00000000' quantize $fp4 '[4, -0.75]'
    assert_parsed_fields '40800000 3f400000 00000000' quantize $fp4 40800000 0.75 0
    assert_parsed_fields '80 02 04 00' dequantize $fp4 80 02 04
    assert_parsed_fields '80 02 04 00' dequantize $fp4 2 1 2
    assert_parsed_fields '7f 04 01 00' dequantize $fp4 7f 2 0.5
    assert_parsed_fields '7f 02 04 00 80 06 07 00' dot $fp4 1 1 2 2 4 6
    assert_parsed_fields '7f 02 00 00 7f 00 00 00' dot $fp4 1 1 /
    assert_parsed_fields '7f 02 00 00 7f 04 00 00 40400000' dot $fp4 --addend yes 1 1 1 2 3
    assert_parsed_fields '7f 02 00 00 7f 00 00 38 40 00 00 00' dot $fp4 --length 5 --b e4m3 1 1 / 1 2
}
assert_parsed_fields '38 38 fffa' dot --a e4m3 --length 1 --addend yes --out fixed16.2 1 1 -1.5
assert_parsed_fields '40800000 00000000 3f800000' quantize --format nvfp4 --block 2 --tensor-scale yes 4 /
assert_parsed_fields 3f400000 encode --type e2m1 '3f400000 : 02  # pasted'
assert_output_matches '^answer +passes'
assert_parsed_fields 3f400000 encode --profile torchao 0.75

# assert_rejected PATTERN ARGUMENTS...
assert_rejected() {
    pattern=$1
    shift
    assert_status 2 mxref explain "$@"
    assert_output_matches "$pattern"
}
assert_rejected 'needs an operation'
assert_rejected 'no value to explain' encode
assert_rejected "'1.2.3' is neither" encode 1.2.3
assert_rejected "'2\\^' is neither" encode 2^
assert_rejected 'too wide for f32' encode 0x100000000
assert_rejected 'a key is --key value' encode type=e2m1 1
assert_rejected "no key 'scale'" encode --scale ceil 1
assert_rejected 'e2m1 has no value 0.3' dequantize --format mxfp4 1 0.3
assert_rejected 'e8m0 has no value 3' dequantize --format mxfp4 3 1
assert_rejected 'not a random word of 4 bits' encode --round sra --random-bits 4 1.5 +16
assert_rejected 'cannot hold 0.1' dot --a e4m3 --addend yes --out fixed16.2 1 1 0.1
assert_rejected '3 fields are too many' quantize --block 2 1 2 3
assert_rejected 'put a / between.*a \(33\) / b \(33\)' dot 1 2 3
assert_rejected 'too many / separators: at most 0' quantize 1 / 2
assert_rejected 'after the colon' encode 1 : 02 03
assert_rejected 'from 0 to 31' quantize --lane 32 1
assert_rejected 'for quantize and dequantize' encode --lane 0 1
assert_rejected 'missing.cases' missing.cases:3

printf '\357\273\277# note\r\n@ encode type=e2m1\r\n0x3F400000\r\n0x40200000' >saved.cases
assert_status 0 mxref explain saved.cases:4
assert_output_matches '^result +04'
assert_output_lacks '^result +02'
assert_status 0 mxref explain - <saved.cases
assert_output_matches '^result +02' '^result +04'
assert_rejected 'no case or section on this line' saved.cases:1
assert_rejected 'no case or section on this line' saved.cases:5
assert_rejected 'no case to explain with this operation' decode saved.cases:3
