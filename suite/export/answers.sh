# shellcheck shell=sh source=support/shell.sh
# Answers as $writememh and numpy.save write them.
. "$SOURCE/suite/support/shell.sh"

# [6, 0.75] and [-12, 1]: the scales are 1 and 2, and 0.75 is a tie.
printf '%s\n' '@ quantize format=mxfp4 block=2' '40c00000 3f400000' 'c1400000 3f800000' >two.cases

# assert_answers STATUS FILE EXPECTATION: a pattern for the message with status 2, and otherwise jq.
assert_answers() {
    assert_status "$1" mxref verify two.cases "$2" --json report.json
    if [ "$1" = 2 ]; then assert_output_matches "$3"; else assert_json report.json "$3"; fi
}

while IFS='|' read -r status text expectation; do
    printf '%b' "$text" >answers
    assert_answers "$status" answers "$expectation"
done <<'END'
0|7f0702\n800f01\n|.counts.checked == 2
0|// 0x00000000\r\n7F_07_02 // first\r\n@1 /* a\nb */ 0000800f01|.counts.checked == 2
0|@0 7f0702 800f01\n|.counts.checked == 2
1|7f0701\n800f01\n|.sections[0].diagnosis.causes[0].rule == "tie"
1|7f0702\nxxxxxxxx\n|.counts.unknown_digits == 1
1|7f0702\n800z01\n|.counts.unknown_digits == 1
2|// 0\r7f0702\r800f01\r|a carriage return
2|7f0702\n|too few answers
2|7f0702\n800f01\n000000\n|too many answers
2|7f0702\n@2\n800f01\n|answers:2: '@2' is not the address
2|7f0702\n80f1\n|answers:2: '80f1' has 4 digits
2|7f0702\n01800f01\n|has 8 digits
2|7f0702\n801f01\n|too wide for e2m1
END

while IFS='|' read -r status type order shape data expectation; do
    printf '\223NUMPY\1\0v\0%-117s\n' \
        "{'descr': '$type', 'fortran_order': $order, 'shape': $shape, }" >answers.npy
    # shellcheck disable=SC2059 # the data is in octal escapes
    printf "$data" >>answers.npy
    assert_answers "$status" answers.npy "$expectation"
done <<'END'
0|<u1|False|(2, 3)|\177\7\2\200\17\1|.counts.checked == 2
0|<i1|False|(6,)|\177\7\2\200\17\1|.counts.checked == 2
0|<u1|True|(2, 3)|\177\200\7\17\2\1|.counts.checked == 2
0|>u2|False|(2, 3)|\0\177\0\7\0\2\0\200\0\17\0\1|.counts.checked == 2
1|<u1|False|(2, 3)|\177\7\1\200\17\1|.sections[0].diagnosis.causes[0].rule == "tie"
2|<u1|False|(3, 2)|\177\200\7\17\2\1|a row must be one answer: 3 fields
2|<u1|False|(1, 3)|\177\7\2|too few answers: they end after 1
2|<u1|False|(7,)|\177\7\2\200\17\1\0|too many answers
2|<u1|False|(2, 3)|\177\7\2\200\17|answers.npy
2|<u1|False|(2, 3)|\177\7\2\200\37\1|at index 1: 0x1f is too wide for e2m1
2|<i1|False|(2, 3)|\177\7\2\200\377\1|-1 does not fit e2m1
2|<f2|False|(2, 3)|\0\0\0\0\0\0\0\0\0\0\0\0|the array is of F16, but an answer has e8m0
END
assert_status 2 mxref verify answers.npy two.cases
assert_output_matches 'the cases come first'
