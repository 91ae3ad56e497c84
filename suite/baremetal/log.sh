# shellcheck shell=sh source=support/shell.sh
# The runner's lines are found among other output, and a corrupted log never passes.
. "$SOURCE/suite/support/shell.sh"
runner=$SOURCE/tools/baremetal

run_on_host() {
    assert_status 0 "${CC:-cc}" -std=c99 -pedantic -Wall -Wextra -Werror -I. -I"$runner" -o image \
        "$runner/mxref_runner.c" "$SOURCE/suite/baremetal/hosted.c" "$@"
    ./image >valid.log
}

mxref gen --format mxfp4 --count 30 --as c -o mxref_vectors.h
run_on_host "$runner/example/unit.c"
mxref gen --format mxfp4 --count 30 -o same.cases
for cases in mxref_vectors.h same.cases; do
    assert_status 0 mxref verify $cases --log valid.log --json report.json
    assert_json report.json '.counts.checked == 60 and .counts.skipped == 240'
done

# gzip ends with the CRC-32 of what it was given.
line=$(head -n 1 valid.log)
crc=$(printf %s "${line%\**}" | gzip | tail -c 8 | od -An -N4 -tx1 | awk '{ print $4 $3 $2 $1 }')
[ "${line#*\*}" = "$crc" ] || fail "$line does not have the checksum $crc"

while IFS='|' read -r status edit message; do
    LC_ALL=C sed -E "$edit" valid.log >edited.log
    assert_status "$status" mxref verify same.cases --log edited.log
    assert_output_matches "$message"
done <<'END'
0|s/^/[  1.25] uart0: \x1b[32m/; s/$/\x1b[0m\r/|^PASS
0|1s/^/\xff\xfe\x00U-Boot # @ MXREF\n/; 7s/$/\nwatchdog: fed/; $s/$/\nlogin: /|^PASS
0|s/./&\x00/g|^PASS
0|N; s/\n/\r/|^PASS
2|5d|edited.log:5: 1 line is lost, from 'MXREF1 4' on
2|5p|'MXREF1 4' comes again
2|5{h;d}; 6G|lost
2|5s/ 4 ./ 4 g/|edited.log:5: 'MXREF1 4' is garbled
2|5s/ 4 / 4 tick\n/|garbled
2|$d|stops after 300 answers, before its 'end' line
2|41,$d|stops after 40 answers
2|s/MXREF/mxref/|has no answers
2|$r valid.log|a second run follows
END

mxref gen --format mxfp4 --count 30 --seed 2 -o other.cases
mxref gen --format mxfp4 --count 30 --inputs-only | sed '$s/^../01/' >edited.cases
for cases in other.cases edited.cases; do
    assert_status 2 mxref verify $cases --log valid.log
    assert_output_matches 'the log answers other cases'
done

# Fields over 32 bits. A unit that returns the addend is correct only where the product is zero.
keys='dot --a e4m3 --length 1 --addend yes --acc exact --out fixed70.18'
# shellcheck disable=SC2086 # a list of arguments
mxref gen $keys --count 200 --as c -o mxref_vectors.h
run_on_host -DECHO_FROM=2 -DECHO_WORDS=3
# shellcheck disable=SC2086 # a list of arguments
mxref gen $keys --count 200 --inputs-only -o same.cases
awk '/^[0-9a-f]/ { print $3 }' same.cases >echoed
assert_status 1 mxref verify same.cases echoed --json report.json
jq .counts report.json >expected
assert_status 1 mxref verify mxref_vectors.h --log valid.log --json report.json
jq .counts report.json | cmp - expected || fail "the counts of the log and of the answer file differ"

# An output that the unit leaves unwritten.
run_on_host -DECHO_FROM=2 -DECHO_WORDS=2
assert_status 2 mxref verify mxref_vectors.h --log valid.log
assert_output_matches "'deadbeef.*' is too wide"
