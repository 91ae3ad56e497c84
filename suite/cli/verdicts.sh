# shellcheck shell=sh source=support/shell.sh
# Answers that are missing, extra, out of order, skipped or unknown never give status 0.
. "$SOURCE/suite/support/shell.sh"

assert_expectation() {
    if [ "$1" = 2 ]; then assert_output_matches "$2"; else assert_json report.json "$2"; fi
}

# assert_edit_result STATUS EDIT EXPECTATION: correct answers through the filter EDIT, from a live
# DUT and from a file. EXPECTATION is a pattern for the message with status 2, and otherwise jq.
assert_edit_result() {
    # shellcheck disable=SC2086 # a list of words
    assert_status "$1" mxref run $keys --json report.json -- sh -c "mxref eval | $2"
    assert_expectation "$1" "$3"
    sh -c "$2" <correct >edited
    assert_status "$1" mxref verify cases edited --json report.json
    assert_expectation "$1" "$3"
}

for keys in "encode --type e2m1 --in f32" "quantize --format mxfp4 --in bf16" \
    "dequantize --format mxint8" "dot --a mxfp8-e5m2 --length 32"; do
    # shellcheck disable=SC2086
    mxref gen $keys -o cases
    mxref eval cases >correct
    assert_edit_result 0 cat '.counts.checked > 0'
    assert_edit_result 2 'sed d' 'too few answers: they end after 0'
    assert_edit_result 2 "sed '\$d'" 'too few answers'
    assert_edit_result 2 'sed 1d' 'too few answers'
    assert_edit_result 2 "sed '\$p'" 'too many answers'
    assert_edit_result 1 tac '.counts.failed > 0'
    assert_edit_result 1 "sed '1{h;d};\$G'" '.counts.failed > 0'
    assert_edit_result 2 "sed 's/.*/-/'" 'nothing was checked: every case was skipped'
    assert_edit_result 2 "sed '2s/.*/-/'" 'answered in part: 1 required case is skipped'
    assert_edit_result 2 "sed '2!s/.*/-/'" 'answered in part'
    assert_edit_result 1 "sed '2s/.\$/x/'" '.counts.unknown_digits > 0'
    assert_edit_result 1 "sed 's/[0-9a-f]/Z/g'" '.counts.unknown_digits > 0'
    assert_edit_result 2 "sed '3s/\$/ 00/'" ':3: .* but the line has'
    assert_edit_result 2 "sed '3s/^/1/; 3s/^/f/'" ':3: .* is too wide'
    assert_edit_result 2 "sed '3s/^/g/'" ':3: .* not .* hexadecimal'
done

# Whole sections may be skipped, and are listed.
assert_status 0 mxref run encode --type e4m3 --json report.json -- mxref eval --in f32
assert_json report.json '.sections | length == 6' \
    '[.sections[] | select(.counts.checked == 0 and .counts.skipped > 0)] | length == 4'
assert_output_matches '^skip +encode type=e4m3 in=bf16'

# So may a case that the specification leaves undefined, but not one that is merely free.
printf '@ encode type=e2m1\n3f800000 : 02\n7fc00000 : -\n' >undefined
assert_status 0 mxref verify undefined
printf '@ encode type=e2m1\n3f800000 : 02\n00000000 : -\n' >free
assert_status 2 mxref verify free
assert_output_matches 'free:3: .* answered in part'

# Nothing to check is no pass; and an x is a mismatch even where any number would do.
printf '@ encode type=e2m1\n7fc00000 : 05\n' >noted
assert_status 2 mxref verify noted
assert_output_matches 'nothing was checked'
printf '@ encode type=e2m1\n7fc00000 : 0x\n' >unknown
assert_status 1 mxref verify unknown
: >empty
assert_status 2 mxref verify empty
assert_status 2 mxref verify empty empty
assert_status 2 mxref run --cases empty -- cat
assert_status 2 mxref verify cases --type e4m3
printf '@ encode\n3f800000\n' >unanswered
assert_status 2 mxref verify unanswered
assert_output_matches 'unanswered:2: the case has no outputs'

# The expected values in a file are not trusted: the model's are.
printf '@ encode type=e2m1\n3f400000 : 01\n' >forged
echo 01 >answer
assert_status 1 mxref verify forged answer --json report.json
assert_json report.json '.sections[0].diagnosis.causes[0] | .rule == "tie" and
    (.clause | startswith("OFP8 5.2.1")) and
    (.case | .inputs == "3f400000" and .answer == "01" and .model == "02")'
assert_output_matches '3f400000 \(0.75\)' ' 01 \(0.5\)' 'expected +02 \(1\)' 'required; OFP8 5.2.1'

# A failure's command repeats that one case, from wherever the cases came.
assert_repeat_command_fails() {
    sed -n 's/^ *repeat  *//p' output | head -n 1 >repeat.sh
    assert_status 1 sh repeat.sh
    assert_output_matches '^FAIL: 1 checked \(1 wrong'
}
mkdir "odd 'directory"
cases="odd 'directory/a b.cases"
mxref gen quantize --format mxfp4 --in f32 -o "$cases"
mxref eval "$cases" --round rna >ties_away
assert_status 1 mxref run quantize --format mxfp4 --seed 7 --json report.json -- \
    sh -c 'mxref eval --round "rna"'
assert_json report.json 'any(.sections[]; .diagnosis.passes_with == "round=rna")'
assert_repeat_command_fails
assert_status 1 mxref run --cases "$cases" -- mxref eval --round rna
assert_repeat_command_fails
assert_status 1 mxref verify "$cases" ties_away
assert_repeat_command_fails
assert_status 1 sh -c "cat \"$cases\" | mxref run --cases - -- mxref eval --round rna"
assert_repeat_command_fails
assert_status 1 sh -c "mxref verify \"$cases\" - <ties_away"
assert_repeat_command_fails

# Another scale rule fails until a key or a profile names it.
assert_status 1 mxref run quantize --in f32 --json report.json -- mxref eval --scale rceil
assert_json report.json 'any(.sections[]; .diagnosis.passes_with == "scale=rceil")'
assert_status 0 mxref run --scale rceil --json report.json -- mxref eval --scale rceil
assert_json report.json 'any(.sections[]; .operation == "dot" and .outcome == "pass")'
printf '# A comment\nscale = rceil\nzero-sign=positive\n' >profile
assert_status 0 mxref run --profile profile -- mxref eval --scale rceil --zero-sign positive
assert_status 1 mxref run --profile profile --json report.json -- \
    mxref eval --scale rceil --zero-sign keep
assert_json report.json 'any(.sections[].diagnosis.causes[]?; .rule == "pinned")'
assert_status 1 mxref run dot --format mxfp8-e4m3 --json report.json -- mxref eval --acc hopper
assert_json report.json 'any(.sections[]; .diagnosis.passing_width == 14)'
assert_status 0 mxref run dot --format mxfp8-e4m3 --width 14 -- mxref eval --acc hopper
