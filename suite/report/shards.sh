# shellcheck shell=sh source=support/shell.sh
# Merged shards equal one run, and an incomplete or inconsistent set of shards has no verdict.
. "$SOURCE/suite/support/shell.sh"

hash_cases() {
    grep -v '^[@#]' "$@" | sort | cksum
}

for shard in 1 2 3 4 5 6 7; do mxref gen --format mxfp4 --count 300 --shard $shard/7; done >parts
mxref gen --format mxfp4 --count 300 -o whole
[ "$(hash_cases parts)" = "$(hash_cases whole)" ] || fail "the shards of gen are not the whole"
assert_status 0 mxref verify parts --stored-outputs

# assert_merge_matches STATUS SHARD_COUNT COMMAND ARGUMENTS...
# The merged counts, choices and coverage equal those of one run.
assert_merge_matches() {
    expected_status=$1 shard_count=$2 command=$3
    shift 3
    rm -f ./*.json
    for shard in $(seq "$shard_count"); do
        mxref "$command" --shard "$shard/$shard_count" --json "$shard.json" "$@" >/dev/null 2>&1 || true
    done
    assert_status "$expected_status" mxref "$command" --verbose --json one "$@"
    grep -E '^[A-Za-z]|own way|as the model' output | sed 's/: [0-9a-f]* for .*//' >expected
    # shellcheck disable=SC2046 # a list of names
    assert_status "$expected_status" mxref merge --verbose --json all $(seq -f '%g.json' "$shard_count" -1 1)
    grep -E '^[A-Za-z]|own way|as the model' output | sed 's/: [0-9a-f]* for .*//' | cmp - expected ||
        fail "the merged report is not that of one run"
    totals='[.verdict, .counts, [.choices[] | del(.examples)], [.sections[] | .counts, .coverage]]'
    [ "$(jq -c "$totals" one)" = "$(jq -c "$totals" all)" ] || fail "the counts or the coverage differ"
}

sed 's/ cases=[0-9]*//' whole >uncounted
mxref eval whole --round rna >rna_answers
echo 'fault ties-away : known' >waivers
assert_merge_matches 0 5 run decode --type e2m1 --count 3 -- mxref eval
assert_merge_matches 0 3 run --cases whole -- mxref eval
assert_merge_matches 0 3 run --cases uncounted --plugin "$BUILD/example-plugin.so"
assert_merge_matches 1 4 verify uncounted rna_answers
assert_merge_matches 0 2 verify whole rna_answers --waive waivers
assert_merge_matches 1 3 run --format mxfp4 --in f32 -- mxref eval --round rna --acc f32-tree
assert_output_matches '\(100%\) ties-away' 'passes with round=rna' '^ +repeat +mxref run quantize'
assert_status 1 mxref merge all

# One wrong answer in one shard; and a shard that skips what the others answer.
mxref gen encode --type e4m3 --in f32 --overflow sat -o cases
mxref eval cases >correct
sed '900s/.*/55/' correct >one_mismatch
assert_merge_matches 1 4 verify cases one_mismatch
sed "$(($(wc -l <correct) / 2))"',$s/.*/-/' correct >half
assert_merge_matches 2 4 verify cases half

# A passing answer in one shard contradicts the fault that another shard waives.
printf '@ encode type=e2m1 cases=4\n40a00000 : 07\n3f800000 : 02\n40900000 : 06\n3f800000 : 02\n' >split.cases
echo 'fault rounds-away : not this' >wider
assert_merge_matches 1 2 verify split.cases --waive wider

# run_shard I/N REPORT [OPTION VALUE [PROGRAM]]
run_shard() {
    mxref run encode --type e2m1 --shard "$1" --json "$2" ${3:+"$3" "$4"} -- "${5:-mxref}" eval >/dev/null 2>&1 || true
}
assert_merge_fails() {
    message=$1
    shift
    assert_status 2 mxref merge "$@" --json merged
    assert_output_matches "$message"
    assert_output_lacks PASS
    assert_json merged '.verdict == "none"'
}
for i in 1 2 3; do run_shard $i/3 "s$i"; done
assert_status 0 mxref merge s1 s2 s3 --json merged
assert_merge_fails 'shard 2/3 is missing' s1 s3
assert_merge_fails 'shards 1/3, 3/3 are missing' s2
assert_merge_fails 's2: shard 2/3 is repeated' s1 s2 s3 s2
run_shard 2/4 other
assert_merge_fails 'other: shard 2/4 does not match s1' s1 other s3
for change in '--seed 2' '--count 99' '--level full' '--round rtz' '--profile gguf' '--waive waivers'; do
    # shellcheck disable=SC2086 # two arguments
    run_shard 2/3 other $change
    assert_merge_fails 'other: .*(does not match s1|not those of the other shards)' s1 other s3
done
run_shard 2/3 other '' '' "$BUILD/mxref"
assert_merge_fails "other: shard 2/3 does not match s1: it has implementation" s1 other s3
run_shard 2/3 other '' '' false
assert_merge_fails 'other: shard 2/3 did not finish' s1 other s3

# Each shard's half passes, but no version of the file does.
sed '2s/.*/55/' correct >early_mismatch
sed '$s/.*/55/' correct >late_mismatch
cp late_mismatch answers
assert_status 0 mxref verify cases answers --shard 1/2 --json f1
cp early_mismatch answers
assert_status 0 mxref verify cases answers --shard 2/2 --json f2
assert_merge_fails 'f2: shard 2/2 does not match f1: it has answers-digest' f1 f2
printf '@ encode type=e2m1 cases=2\n3f800000 : 02\n00000000 : 01\n' >captures
assert_status 0 mxref verify captures --shard 1/2 --json f1
printf '@ encode type=e2m1 cases=2\n3f800000 : 03\n00000000 : 00\n' >captures
assert_status 0 mxref verify captures --shard 2/2 --json f2
assert_merge_fails 'f2: shard 2/2 does not match f1: it has answers-digest' f1 f2
assert_status 2 mxref verify captures:3 --shard 1/2 --json f1
assert_merge_fails 'f2: shard 2/2 does not match f1: it has cases-line' f1 f2
assert_status 0 mxref verify cases correct --waive waivers --shard 1/2 --json f1
echo 'fault ties-away : another reason' >waivers
assert_status 0 mxref verify cases correct --waive waivers --shard 2/2 --json f2
assert_merge_fails 'f2: its waivers are not those' f1 f2

mxref verify cases --stored-outputs --shard 1/2 --json f1 >/dev/null
sed -i '5s/^./1/' cases
mxref verify cases --stored-outputs --shard 2/2 --json f2 >/dev/null
assert_merge_fails 'f2: shard 2/2 does not match f1: it has cases-digest' f1 f2

head -c 900 s2 >other
assert_merge_fails 'other:[0-9]+: invalid or truncated JSON' s1 other s3
echo '{}' >other
assert_merge_fails 'other: not an mxref report' other
sed 's/"version": 1/"version": 2/' s2 >other
assert_merge_fails 'version 2 is from a later mxref' s1 other s3
mxref verify cases one_mismatch --json failed >/dev/null || true
sed 's/"verdict": "fail"/"verdict": "pass"/; s/"status": 1/"status": 0/' failed >other
assert_status 1 mxref merge other
sed 's/"failed": [0-9]*/"failed": 0/' failed >other
assert_merge_fails "'outcome' must be 'pass' for its counts" other

for invalid_shard in 0/3 4/3 1/0 1 1/ /3 1/2/3 a/b; do
    assert_status 2 mxref gen --shard $invalid_shard
    assert_output_matches 'it takes I/N'
done

# A report that version 1.0 wrote.
assert_status 1 mxref merge "$SOURCE/suite/report/version-1.json" --json merged
assert_json merged '.verdict == "fail"' '.counts.checked == 86' '.counts.failed == 3' \
    '[.sections[].diagnosis.causes[] | [.fault, .cases]] == [["ties-away", 3]]'
