# shellcheck shell=sh source=support/shell.sh
# Diagnosis names faults that are edited into the example's source, independently of the catalogue.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=support/example.sh
. "$SOURCE/suite/support/example.sh"

# inject_fault SED_SCRIPT ARGUMENTS...: the example with that edit must fail. Writes report.json.
inject_fault() {
    sed "$1" "$SOURCE/tools/example/arithmetic.c" >arithmetic.c
    shift
    build_example .
    assert_status 1 mxref run "$@" --json report.json --plugin ./plugin.so
}

# jq filters: the diagnosis of each failing section, and every cause.
diagnoses='[.sections[] | select(.counts.failed > 0) | .diagnosis]'
causes='[.sections[].diagnosis.causes[]]'
no_passing_keys="$diagnoses"' | all(.passes_with == "" and .passing_width == 0)'

# assert_first_cause PATTERN: "FAULT: STATEMENT" of the first cause starts with the pattern, and
# that cause has all of its section's failures.
assert_first_cause() {
    assert_json report.json "${diagnoses}[0] | .causes[0].cases == .examined_failures" \
        "${causes}[0] | .fault + \": \" + .statement | test(\"^$1\")"
}

ties_away_edit='s/nearbyint(/round(/'
f32_log2_edit='s/ilogb(largest)/(int)floorf(log2f((float)largest))/'
scale_wrap_edit='s/scale < 0 ? 0/scale < 0 ? scale \& 255/'
encode_statement='codes\[i\] = (uint8_t)encode(type, ldexp(values\[i\], SCALE_BIAS - scale), saturate)'

inject_fault "$ties_away_edit" encode --type e4m3 --in f32 --overflow sat
assert_first_cause ties-away
assert_json report.json "$diagnoses"' | any(.passes_with == "round=rna")'
assert_output_matches 'passes with round=rna'

inject_fault "s/$encode_statement/codes[i] = (uint8_t)encode(type, ldexp(values[i], SCALE_BIAS - scale) * (i == 19 ? 1 + 1e-12 : 1), saturate)/" \
    quantize --format mxfp4 --in f32
assert_first_cause 'ties-away lanes=19: ties round away from zero, in lane 19 only'
assert_output_matches 'shrunk: lane [0-9]+ = [^,]*, lane [0-9]+ = [^,]*, the rest 0' 'in lane 19 '
assert_json report.json "$no_passing_keys"

inject_fault 's/size_t i = 0; i < count; i++) {/size_t i = 0; i < count - 1; i++) {/' quantize --format mxint8 --in bf16
assert_first_cause 'maximum-skips-lane lanes=31'

inject_fault 's/return scale == SCALE_NAN/return scale == 0 ? 0 : scale == SCALE_NAN/' dequantize --format mxfp6-e2m3
assert_first_cause scale-00-read-as-zero

inject_fault 's/ && i < length/ \&\& i < length - 1/' dot --format mxfp8-e4m3 --length 32
assert_first_cause 'product-dropped lanes=31'
assert_output_matches 'shrunk: 1 product is not zero'

inject_fault 's/float sum = 0/_Float16 sum = 0/; s/sum += (float)\(.*\);/sum = (_Float16)(sum + \1);/' dot --format mxfp6-e2m3 --length 32
assert_json report.json "$diagnoses"' | any(.passing_width == 11)'
assert_output_matches 'passes with width=11'

assert_status 1 mxref run dequantize --format mxfp4 --json report.json -- sh -c 'mxref eval | sed s/7fc00000/7f800000/g'
assert_first_cause nan-result-as-inf

# A block's sum in 20 signed bits, which only 32 products of -2 and -2 overflow.
inject_fault 's/total += /sum = sum == 128 ? -128 : sum; &/' dot --format mxint8 --length 32
assert_first_cause block-sum-wraps

inject_fault 's/decode(b.type, b.codes.i.)/(i == 6 \&\& b.codes[i] == 0xfd ? 0 : &)/' dot --format mxfp8-e5m2 --length 32
assert_json report.json "$causes"' | any(.rule == "dot-special")'

# No passing width is reported if the answer would merely be unconstrained at that width.
printf '@ dot a=mxint8 block=2 length=2\nb1 40 40 b1 40 40 : 12345678\n' >huge.cases
assert_status 1 mxref verify huge.cases --json report.json
assert_json report.json "$diagnoses"' | all(.passing_width == 0)'

# Each of several simultaneous faults gets its own cause and shrunk case.
inject_fault "$ties_away_edit; $f32_log2_edit; $scale_wrap_edit" quantize --format mxfp8-e4m3 --in f32
assert_json report.json "$causes"' | map(.fault) | sort == ["log2-in-f32", "scale-wraps", "ties-away"]' \
    "$causes"' | all(.case | .shrunk and (.inputs | test("00000000")))'

# A fault outside the catalogue is described, and not named after a similar one.
unknown_fault="s/$encode_statement/&, codes[i] += (i % 8 == 5 \&\& codes[i] == 0x2a \&\& scale % 2)/"
inject_fault "$unknown_fault" quantize --format mxfp6-e3m2 --in f32 --level full
assert_output_matches '\(100%\) break rule [a-z]+, cause unknown|\([0-9]+%\) break rule' 'the lane modulo 8 is 5' 'code of the right answer is 2a' 'bit 0 of the scale is 1' 'is -0.875 instead of -0.75' 'shrunk: [^,]*, [^,]*, the rest 0'
assert_json report.json "$causes"' | all(.fault == "")'

# A fault that stops after a while is only a near match, and no keys pass.
mxref gen encode --type e4m3 --in f32 --overflow sat --count 200000 -o long.cases
{
    mxref eval long.cases --round rna | sed 150000q
    mxref eval long.cases | sed 1,150000d
} >intermittent
assert_status 1 mxref verify long.cases intermittent --json report.json
contradiction_count=$(mxref eval long.cases --round rna | paste - intermittent | awk '$1 "" != $2 ""' | wc -l)
assert_output_matches "nearest known fault ties-away: .*; contradicted by $contradiction_count answers"
assert_json report.json "$no_passing_keys"

# If most ties are right, the fault is not named.
{
    mxref eval long.cases --round rna | sed 70000q
    mxref eval long.cases | sed 1,70000d
} >intermittent
assert_status 1 mxref verify long.cases intermittent --json report.json
assert_output_matches 'cause unknown' 'only when .*exactly on a tie'
assert_json report.json "$causes"' | all(.fault + .alike | test("ties-away") | not)' "$no_passing_keys"

# Every seventh answer uses the other section's overflow mode.
mxref gen encode --type e5m2 --in f32 -o modes.cases
for mode in sat ovf; do mxref eval modes.cases --overflow $mode >$mode.txt; done
mxref eval modes.cases | paste - sat.txt ovf.txt | awk '{ print NR % 7 ? $1 : $1 == $2 ? $3 : $2 }' >mixed
assert_status 1 mxref verify modes.cases mixed --json report.json
assert_first_cause 'stale-overflow-mode: .*wrong pipeline stage'

# One wrong code for the NaNs with a low payload is right for some other type, but is no stale format.
for type in e4m3 e2m1 e3m2 e5m2; do mxref gen encode --type $type --in f32 --overflow sat; done >types.cases
sed -E 's/^([7f]f80)[0-9a-f]{4}/\10000/' types.cases >low_nans_as_inf
mxref eval low_nans_as_inf >answers
assert_status 1 mxref verify types.cases answers
assert_output_matches 'highest set bit of its payload is 15 or less'
assert_output_lacks 'stale-'

# Shrinking restarts the DUT up to four times, and cannot change the verdict.
counting_filter='echo >>starts; mxref eval --round rna | sed "s/^7f 01/7f 05/"'
assert_status 1 mxref run quantize --format mxfp4 -- sh -c "$counting_filter"
grep -c "" starts | grep -qx "[2-5]" || fail "the DUT started $(wc -l <starts) times, expected 2 to 5"
rm starts
assert_status 1 mxref run quantize --format mxfp4 --in f32 --no-shrink -- sh -c "$counting_filter"
[ "$(wc -l <starts)" = 1 ] || fail "the DUT started $(wc -l <starts) times with --no-shrink, expected 1"
assert_status 1 mxref run encode --type e2m1 --no-diagnosis --json report.json -- mxref eval --round rna
assert_json report.json "$causes == []"
assert_status 1 mxref run dot --a mxfp8-e4m3 --length 32 --no-diagnosis -- mxref eval --acc hopper
assert_output_lacks 'passes with width'
for restart_command in 'exit 3' 'mxref eval'; do
    rm -f has_run
    assert_status 1 mxref run quantize --format mxfp4 --in f32 --json report.json -- sh -c "if [ -e has_run ]; then $restart_command; else touch has_run; mxref eval --round rna; fi"
    assert_first_cause ties-away
    assert_json report.json "$causes"' | all(.case.shrunk | not)'
done
