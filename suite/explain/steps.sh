# shellcheck shell=sh source=support/shell.sh
# Explanations of cases whose expected steps were computed by hand.
. "$SOURCE/suite/support/shell.sh"

run_explain() {
    assert_status 0 mxref explain "$@"
}

run_explain decode 7e 01 ff
assert_output_matches '\(1 \+ 6/8\) x 2\^\(15 - 7\)' '43e00000 \(448\)' 'no leading 1: 1/8 x 2\^\(1 - 7\)' 'for NaN'
run_explain decode --type int8 c0
assert_output_matches 'the integer -64, times 2\^-6' 'bf800000'
run_explain decode --type e8m0 --out f16 00 fe
assert_output_matches '0 and 2\^-24' '2\^127 is beyond the largest, 65504: overflows to Inf'

for tie in 'rne 2: a tie, to even' 'rna 3: a tie, away' 'rnz 2: a tie, toward zero' \
    'rtz 2: toward zero' 'rup 3: toward \+inf' 'rdn 2: toward -inf' 'rto 3: to odd'; do
    run_explain encode --type e2m1 --round "${tie%% *}" 2.5
    assert_output_matches '^neighbours +2 and 3; it is 0.5 of the way' "^rounding +${tie#* }"
done
run_explain encode --type e2m1 0.25000006
assert_output_matches '~0.25000006' '^rounding +0.5: to nearest'
run_explain encode --overflow ovf 464 465
assert_output_matches '448: a tie, to even' '480 is beyond the largest, 448: overflows to NaN' '^free +which NaN'
run_explain encode --type e5m2 --overflow ovf 58000
assert_output_matches '57344 and 65536' '^result +7b'
run_explain encode --round sra --random-bits 4 --type e2m1 2.25 12
assert_output_matches '3: 4 \+ the random word = 16, reaching 2\^4'
run_explain encode --round sra --random-bits 4 --type e2m1 2.25 / +11
assert_output_matches '2: 4 \+ the random word = 15, below 2\^4'
run_explain encode --flush both 2^-130 2^-7
assert_output_matches 'the input is subnormal: flushed' '0.0078125 is subnormal: flushed'
run_explain encode --type int8 --int8-min -128 -2 2
assert_output_matches '-2 takes the lowest code' '2 is beyond the largest, 1.984375: clamped'
run_explain encode --type e2m1 --zero-sign positive -0.1 nan
assert_output_matches 'the zero loses its sign' 'e2m1 has no NaN'
run_explain encode --type e8m0 -3 0
assert_output_matches 'the magnitude is converted' '2 and 4' 'e8m0 has no zero'

run_explain quantize --format mxfp4 16 3 -31
assert_output_matches '^maximum +31, in lane 2' '1.9375 x 2\^4.*: 4 - 2 = 2$' '^scale +81 \(4\)' \
    '^  1 .* 0.75 +0.5 and 1 +02 \(1\) +a tie, to even$' \
    '^  2 .* -7.75 +-6 and -8 +0f \(-6\) .*-8 is beyond the largest, 6: clamped$' \
    '^  3\.\.31 ' '^outputs +81 06 02 0f 00 '
run_explain quantize --format mxfp4 16 3 -31 --lane 1
assert_output_matches '^lane 1 +40400000 \(3\)' '^scaled +0.75' '^rounding +1: a tie'
assert_output_lacks 'clamped'

# assert_scale_rule RULE MAXIMUM PATTERN
assert_scale_rule() {
    run_explain quantize --format mxfp4 --scale "$1" "$2"
    assert_output_matches "$3"
}
assert_scale_rule ceil 4 '1 is not above 1, so it stays 0'
assert_scale_rule ceil 5 '1.25 is above 1, so it becomes 1'
assert_scale_rule even 7 '1.75 is 2, which reaches 2, so it becomes 1'
assert_scale_rule rceil 6 '1.5 is not above .* 1.5, so it stays 0'
assert_scale_rule adjusted 6.5 '1.625 is 1.5, which is not above'
assert_scale_rule nearest 4 '1 is more than a factor of sqrt\(2\) below .* becomes -1'
assert_scale_rule threshold 7 '1.75 reaches the threshold, 1.75'
assert_scale_rule search 7.5 '2\^0 leaves a squared error of 2.25$'
assert_output_matches '2\^1 leaves a squared error of 0.25, the minimum'
assert_scale_rule floor 2^-126 '2\^-128 is outside .*: clamped'
assert_scale_rule floor 0 '^maximum +0'
assert_scale_rule floor -inf 'lane 0 is -inf'
assert_output_matches '^scale +ff \(nan\)'

run_explain quantize --format nvfp4 --tensor-scale yes 12 0.5 / 4
assert_output_matches '6 x 4 = 24' '12 / 24 = 0.5' '^scale +30 \(0.5\)' '^  1 .* 0.25 +0 and 0.5 +00'
run_explain quantize --format nvfp4 --order torchao 18
assert_output_matches '18 / 6 = 3, in f32' '1 / 3 = ~0.333333343, in f32'
run_explain quantize --format nvfp4 --least-scale 08 0.01171875
assert_output_matches '01 \(0.001953125\) is replaced, as least-scale says' '^scale +08'
run_explain quantize --format nvfp4 6000
assert_output_matches '1024 is beyond the largest, 448: clamped'

run_explain dequantize --format mxfp4 --out f16 2^14 6 0.5
assert_output_matches '2\^\(141 - 127\)' '98304 is beyond the largest, 65504: overflows to Inf' '7000 \(8192\)'
run_explain dequantize --format mxfp4 --beyond-f32 sat 2^127 6
assert_output_matches '1.5x2\^129 is beyond Float32: clamped'

# 448 x 2 has the exponent 8 + 1, so Hopper's 13 bits end at 1/16.
run_explain dot --a e4m3 --acc hopper --addend yes 448 1.125 / 2 1.125 / 0.3
assert_output_matches 'top exponent is 9, .* unit 2\^-4' '^  lane 1 .* 1.265625 +0 +20.25 +1.25 +toward zero' \
    '^  addend .* 0.25 +toward zero' '^result +44606000 \(897.5\)'
run_explain dot --a f32 --length 3 --acc f32-chain 16777216. 1 1 / 1 1 1
assert_output_matches '^  sum +16777217 +8388608.5 +16777216 +a tie, to even' '^result .*\(16777216\)'
run_explain dot --a f32 --length 4 --acc f32-tree 16777216. 0 1 1 / 1 1 1 1
assert_output_matches '^  sum 2\.\.3 +2$' '^  sum 0\.\.3 +16777218$'
run_explain dot --a e4m3 --acc mma-via-f16 --addend yes 1 1 2 / 1 1 2 / 8
assert_output_matches '^step 2: the top exponent is 2' 'the addend joins' '^  products +6$' '^result .*\(14\)'
run_explain dot --a nvfp4 --acc blackwell-fp4 1.125 6 1 / 3 0.5 4
assert_output_matches '^  group 0\.\.15 +3.375 +23.625 +1 '
run_explain dot --a e4m3fnuz --acc cdna3 240 2^-9 / 240 -2^-9
assert_output_matches '^  odd lanes +-2\^-18 .* -0.0009765625 +toward -inf'
run_explain dot --a e5m2 --acc blackwell --out f16 57344 / 2
assert_output_matches '114688 +inf +out of range'
run_explain dot --a e5m2 57344 2^-16 / 1 1
assert_output_matches 'unit is at most 2\^-8' 'any sum from 47600000 \(57344\) to 47600001 '
run_explain dot --a e4m3 --length 1 --acc exact --out fixed8.2 0.375 / 1
assert_output_matches '0.25 and 0.5' '^result +02 \(0.5\)'

# A case with outputs gets a verdict, and a full trace of its first mismatch.
printf '@ quantize format=mxfp4 block=2\n40800000 3f400000 : 7f 06 01 # tie\n0 0 : 05 0 0\n' >answered.cases
run_explain answered.cases:2
assert_output_matches '^answered.cases:2  # tie' '^lane 1 ' '^answer +fails: lane 1 is 01 \(0.5\), expected 02 \(1\)' '^rule +tie:'
run_explain answered.cases:2 --round rnz
assert_output_matches "^answer +passes: it is the model's"
run_explain quantize answered.cases:3
assert_output_matches '^answer +passes: it differs' "^free +an all-zero block's scale"
run_explain encode --type e2m1 3f400000 : 0x
assert_output_matches 'x or z digit'

# A long table is truncated unless --verbose.
ones=$(seq 1024 | sed 's/.*/1/')
run_explain dot --a e4m3 --length 512 "$ones"
assert_output_matches '^  lane 99 ' '412 more rows, which --verbose shows' '^exact sum +512$'
run_explain dot --a e4m3 --length 512 --verbose "$ones"
assert_output_matches '^  lane 511 ' '^case '
