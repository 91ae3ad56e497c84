# shellcheck shell=sh source=support/shell.sh
# A waiver covers the failures that it names, and no others.
. "$SOURCE/suite/support/shell.sh"

# assert_waived_status STATUS WAIVER_LINES ARGUMENTS...: writes report.json.
assert_waived_status() {
    expected_status=$1
    printf '%b\n' "$2" >waivers
    shift 2
    assert_status "$expected_status" mxref "$@" --waive waivers --json report.json
}

mxref gen quantize --format mxfp4 --in f32 -o cases
mxref eval cases >correct
mxref eval cases --round rna >ties_away
awk '!is_done && sub(/^7f/, "55") { is_done = 1 } 1' ties_away >corrupted

assert_waived_status 0 'fault ties-away : erratum #12' verify cases ties_away
assert_output_matches '^PASS: .*passed with 1 waiver, for [0-9]+ cases' 'cases: fault ties-away \(erratum #12\)'
assert_waived_status 0 '\357\273\277# Comment\r\n\r\n fault\tties-away quantize format=mxfp4  # since rev A\r' verify cases ties_away
assert_waived_status 1 'fault ties-away : known' verify cases corrupted
assert_output_matches '^    line +[0-9]+'
assert_json report.json '.counts.failed == 1' '[.sections[].diagnosis.causes[].fault] | all(startswith("ties-away") | not)'
for other_fault in ties-to-zero 'ties-away lanes=0-30' 'ties-away only=positive' 'ties-away format=mxint8' 'ties-away encode' rounds-away; do
    assert_waived_status 1 "fault $other_fault : not this" verify cases ties_away
done
assert_waived_status 0 'fault ties-away : old\nfamily tie : old\ncase 9 quantize : old' verify cases correct
assert_json report.json '.waivers | length == 3 and all(.tried and .cases == 0)' '.counts.waived == 0'
assert_output_lacks 'passed with'
assert_waived_status 0 'fault truncates : fixed\nfault ties-away : known' verify cases ties_away
assert_output_matches 'no longer applies: fault truncates' 'passed with 1 waiver'

# A broader fault's waiver is revoked by a late answer that contradicts it.
{
    echo '@ encode type=e2m1'
    yes '40a00000 : 07' | head -n 20000
    echo '40900000 : 06'
} >late
assert_waived_status 0 'fault ties-away : known' verify late
assert_waived_status 1 'fault rounds-away : not this' verify late
assert_json report.json '.counts.failed == 20000' '.waivers[0].contradicted'
assert_output_matches 'no longer applies.*passing answers that contradict this fault'

# The sum is 1 + 3 * 2^-9, which bf16 rounds to 3f81 and truncates to 3f80.
printf '@ dot a=mxfp8-e4m3 block=2 length=2 out=bf16\n7f 38 00 7f 38 38 : 3f80\n7f 38 03 7f 38 38 : 3f80\n' >truncated
assert_waived_status 0 'fault result-truncated : known' verify truncated
for other_answer in 3f81 3f7f; do
    sed "\$p; \$s/3f80/$other_answer/" truncated >not_truncated
    assert_waived_status 1 'fault result-truncated : known' verify not_truncated
done

# A scale fault waives only the codes that it produces. The block is 4, 1 and a NaN that amax skips.
printf '@ quantize format=mxfp4 block=3\n0 0 0 : 00 00 00 00\n40800000 3f800000 7fc00000 : 7f 06 02 07\n' >skipped_nan
assert_waived_status 0 'fault maximum-skips-nan : known' verify skipped_nan
sed -i 's/06 02/06 05/' skipped_nan
assert_waived_status 1 'fault maximum-skips-nan : known' verify skipped_nan

printf '@ encode type=e2m1\n3f800000 : 02 # normal\n3f400000 : 01 # tie\n40a00000 : 07 # tie\n' >short.cases
assert_waived_status 0 'family tie : accepted' verify short.cases
assert_waived_status 1 'family normal : accepted' verify short.cases
assert_waived_status 1 'case 3 encode type=e2m1 : accepted' verify short.cases
assert_waived_status 0 'case 3 encode type=e2m1 : accepted\ncase 4 encode : accepted' verify short.cases
assert_json report.json '.waivers | map(.cases) == [1, 1]'
assert_waived_status 2 'family tie : accepted' verify short.cases:3
assert_output_matches 'nothing was checked'
sed 's/: 01/: 0x/' short.cases >unknown
assert_waived_status 1 'family tie : accepted' verify unknown

echo 'fault ties-away : known' >waivers
assert_status 0 mxref run quantize --format mxfp6-e2m3 --waive waivers -- mxref eval --round rna

while IFS='|' read -r line message; do
    assert_waived_status 2 "# Comment\n$line" verify short.cases
    assert_output_matches "waivers:2: .*$message"
done <<'END'
fault ties-away|no reason
fault ties-awry : why|no known fault is called 'ties-awry'
fault sticky-lost : why|needs bits=N
fault ties-away lanes=9-3 : why|cannot read 'lanes=9-3'
fault ties-away fromat=mxfp4 : why|fromat
case 7 : why|needs its section
case seven encode : why|not 'seven'
family : why|family name '' must have 1 to
everything : why|starts with fault, family or case
END
assert_status 2 mxref verify short.cases --waive missing

assert_status 0 mxref run encode --type e2m1 -- mxref eval --in f32
assert_status 2 mxref run encode --type e2m1 --no-skips -- mxref eval --in f32
assert_output_matches "in=bf16.* is skipped, which --no-skips forbids"
assert_status 0 mxref run encode --type e2m1 --no-skips -- mxref eval

# Sections with equal keys merge, so skipping one of them is a partial skip, which is an error.
printf '@ encode\n3f800000 : 38\n@ encode\n40000000 : -\n' >partial
assert_status 2 mxref verify partial
