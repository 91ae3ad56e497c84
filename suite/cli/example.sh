# shellcheck shell=sh source=support/shell.sh
# The bundled example shares no code with mxref, so each is a check on the other.
. "$SOURCE/suite/support/shell.sh"
filter=$BUILD/example-filter
plugin=$BUILD/example-plugin.so

assert_full_pass() {
    assert_json report.json '.counts | .checked >= 10 and .failed == 0 and .skipped == 0'
}

for dut_arguments in "-- $filter" "--plugin $plugin"; do
    while read -r status keys; do
        # shellcheck disable=SC2086 # a list of words
        assert_status "$status" mxref run $keys --json report.json "${dut_arguments%% *}" "${dut_arguments#* }" </dev/null
        if [ "$status" = 0 ]; then assert_full_pass; else assert_output_matches 'every case was skipped'; fi
    done <<END
0
0 quantize --block 5 --spec 1.0
0 quantize --format mxfp8-e5m2 --overflow ovf
0 dequantize --block 7 --out f16
0 decode --out bf16
0 dot --a mxfp8-e5m2 --b mxint8 --block 8 --length 21 --addend yes
2 encode --type e8m0
2 encode --type e2m1 --in f64
2 encode --type e2m1 --round rtz
2 encode --type e4m3 --nan ones
2 quantize --format mxfp4 --scale ceil
2 quantize --format nvfp4
2 dot --format mxfp4 --acc exact
2 dot --format mxfp4 --width 25
2 dot --format mxfp4 --out f16
END
done

# The user's `make check`, with its results kept apart from those of the enclosing run.
run_user_check() {
    unset MAKEFLAGS MAKELEVEL TESTS TEST_LOGS
    make -s -C "$BUILD" check-TESTS TEST_SUITE_LOG="$scratch/suite.log" FORMATS=mxfp4 TYPES=e2m1 "$@"
}
trap 'rm -rf "$scratch" "$BUILD/conformance"' EXIT

for implementation in "IUT='$filter'" "PLUGIN=$plugin"; do
    assert_status 0 run_user_check "$implementation"
    assert_output_matches 'PASS.*: conformance/quantize-mxfp4' '# PASS: +7' '# SKIP: +0'
done
assert_status 2 run_user_check IUT="'$filter' | sed 's/^07\$/06/'"
assert_output_matches 'FAIL.*: conformance/encode-e2m1' 'PASS.*: conformance/dot-mxfp4'
assert_status 2 run_user_check IUT="sed '/^@/d; s/.*/-/'"
assert_output_matches 'SKIP.*: conformance/dot-mxfp4' 'ERROR.*: conformance/anything'

# A name that is given must be valid, and must not be wholly skipped.
for misspelt in 'OPERATIONS=quantise dot' 'FORMATS=mxfp5' 'TYPES=e2m2'; do
    assert_status 0 run_user_check IUT="'$filter'" OPERATIONS=dequantize
    assert_status 2 run_user_check IUT="'$filter'" OPERATIONS=dequantize "$misspelt"
    assert_output_matches "^${misspelt%%=*} has the invalid name"
    ! grep -rqs PASS "$BUILD/conformance" suite.log || fail "an earlier pass remains"
done
assert_status 2 run_user_check IUT="mxref eval --format mxfp4" OPERATIONS=dequantize FORMATS='mxfp4 mxint8'
assert_output_matches 'Nothing was checked of FORMATS=mxint8'
assert_status 2 run_user_check IUT="mxref eval --type e2m1" OPERATIONS=decode TYPES='e2m1 e2m3'
assert_output_matches 'Nothing was checked of TYPES=e2m3'
assert_status 2 run_user_check IUT="mxref eval --in f64" OPERATIONS='decode encode'
assert_output_matches 'Nothing was checked of OPERATIONS=encode'
assert_status 0 run_user_check IUT="mxref eval --type e2m1" OPERATIONS=decode
assert_output_matches 'SKIP.*: conformance/decode-e8m0'
assert_status 0 run_user_check IUT="'$filter'" OPERATIONS=dequantize OPTIONS="--junit $scratch/report.xml"
assert_status 2 run_user_check IUT="'$filter'" OPTIONS="--junit $scratch/report.xml"
assert_output_matches 'each of 6 tests would replace'
grep -q 'errors="1"' report.xml || fail "the earlier pass remains in the report"
assert_status 2 run_user_check IUT= TESTS=
assert_output_matches 'both of those are empty'
