# shellcheck shell=sh source=support/shell.sh
# Diagnosis of a unit whose faults are written independently of the catalogue, and differ from it.
. "$SOURCE/suite/support/shell.sh"

unit=$BUILD/suite/diagnose/faulty_unit
causes='[.sections[].diagnosis.causes[]]'

# diagnose CASES FAULT...: the unit with those faults must fail. Writes answers and report.json.
diagnose() {
    cases=$1
    shift
    "$unit" "$@" <"$cases" >answers
    assert_status 1 mxref verify "$cases" answers --json report.json
}

generate_sparse_dots() {
    awk -v type="$1" -v blocks="$2" -v count="$3" -f "$SOURCE/suite/diagnose/sparse_dots.awk"
}

generate_sparse_dots e5m2 2 800 >two_blocks
generate_sparse_dots e4m3 6 150 >six_blocks
mxref gen encode --type e4m3 --in f32 --overflow sat -o encode
mxref gen quantize --format mxfp4 --in f32 --count 900 -o quantize
mxref gen quantize --format mxfp8-e4m3 --in f32 --overflow sat --block 64 --count 500 -o long_block
mxref gen quantize --format nvfp4 --in f32 --tensor-scale no --count 400 -o nvfp4_quantize
mxref gen dot --format nvfp4 --length 32 --addend no --tensor-scale no --count 600 -o nvfp4_dot
mxref gen dot --a mxfp4 --b mxfp4 --length 32 --addend no --count 600 -o dot
for cases in two_blocks six_blocks encode quantize long_block nvfp4_quantize nvfp4_dot dot; do
    "$unit" <$cases >answers
    assert_status 0 mxref verify $cases answers
done

# Each fault is the only one named. Where it explains every failure, its name works as a waiver.
while read -r cases fault name; do
    diagnose "$cases" "$fault"
    assert_json report.json "$causes | map(select(.fault != \"\")) | length == 1 and (.[0].fault | test(\"^$name\$\"))"
    assert_output_lacks 'passes with width|nearest known'
    [ "$(jq "$causes | length" report.json)" = 1 ] || continue
    jq -r "\"fault \" + ${causes}[0].fault + \" : known\"" report.json >waivers
    assert_status 0 mxref verify "$cases" answers --waive waivers
done <<'END'
encode small_quantum subnormals-shifted by=-3
encode coarse_quantum subnormal-quantum-coarse bits=3
quantize scale_plus_37 reported-scale-offset by=37
long_block no_sticky sticky-lost bits=0
nvfp4_quantize unrounded_scale divides-by-unrounded-scale
nvfp4_dot no_scale_fraction scale-fraction-.*
dot factor result-factor factor=1.05
two_blocks block_shift_wrap block-alignment-wraps bits=6
two_blocks addend_shift_wrap addend-alignment-wraps bits=7
two_blocks inf_beats_nan inf-beats-nan
two_blocks nan_xor element-nan-flags-xored
two_blocks zero_block_window zero-blocks-align bits=36
two_blocks zero_product_window zero-products-align-addend bits=30
two_blocks no_reload scale-not-reloaded only=a
six_blocks scale_index_wrap scale-index-wraps bits=2
END

printf '@ quantize format=mxfp8-e4m3 in=f32 block=3\n' >specials
printf '%s 3f800000\n' '7fffffff 7f800000' '7f800000 7f800000' '7fc00000 0' '0 ff800000' >>specials
diagnose specials nonfinite_xor
assert_sole_fault report.json nonfinite-flags-xored

# One differing tie makes a near match of the fault and of the keys, which no waiver accepts.
"$unit" ties_away <encode >all_ties
diagnose encode ties_away_except_one
count=$(paste all_ties answers | awk '$1 "" != $2 ""' | wc -l)
assert_output_matches "\(100%\) nearest known fault ties-away: .*; contradicted by $count answers" \
    "all but $count pass with round=rna"
assert_json report.json "${causes}[0].contradictions == $count" \
    ".sections[0].diagnosis | .passes_with == \"\" and .nearest_keys == {keys: \"round=rna\", failures: $count}"
echo 'fault ties-away : known' >waivers
assert_status 1 mxref verify encode answers --waive waivers

# Errors that follow no pattern get no name.
for cases in encode quantize dot; do
    diagnose $cases hashed_ulp hashed_drop
    assert_json report.json "$causes"' | all(.fault == "")'
done

# Keys that do not conform are not called permitted.
diagnose encode flush
assert_output_matches 'passes with flush=out' 'Flushing does not conform'
assert_output_lacks permitted

# A wrong scale with the right codes is one cause, even if no known fault gives it.
diagnose quantize rceil_scale_only
assert_json report.json "$causes"' | length == 1 and .[0].case.field == "scale"'
assert_output_matches 'the codes are those of the right scale'

# A lane list covers only what the cases show: here lanes 2 and 3 never have a tie.
print_ties() {
    echo '@ quantize format=mxfp4 in=f32 block=4'
    for tie in 3e800000 3fa00000 40200000 40a00000 be800000 bfa00000; do
        echo "$1 $tie 40800000 0"
    done
}
print_ties 0 >one_lane
diagnose one_lane ties_away
assert_output_lacks 'lanes=|only=|[0-9] only'
print_ties 3e800000 >two_lanes
diagnose two_lanes ties_away_odd_lanes
assert_output_matches 'ties-away lanes=1[0-9,]*: .*, and not in lane 0$'

# A gross error precedes one-ulp errors, is counted by size, and keeps its size when shrunk.
assert_status 1 mxref run --cases dot --json report.json --junit junit.xml --html page.html -- "$unit" exponent_wrap hashed_ulp
assert_json report.json "$causes"' | any(.fault | test("^scale-product-exponent-wraps"))' \
    "$causes"' | all((.error_sizes | add) == .cases) and any(.error_sizes["one-ulp"] > 0)' \
    "${causes}[0]"' | .error_sizes.factor + .error_sizes.special > 0 and .case.got[:2] != .case.expected[:2]'
for file in output junit.xml page.html; do
    grep -q 'errors .*[0-9] off by a factor over 2' $file || fail "$file lacks the error sizes"
done

# Shards add their counts, and keep the example with the largest error.
mxref eval encode --round rna | awk -v last="$(mxref eval encode | wc -l)" \
    'NR == last - 1 { $0 = $0 == "7f" ? "00" : "7f" } NR == 2 { $0 = $0 == "01" ? "02" : "01" } 1' >answers
assert_status 1 mxref verify encode answers --json whole.json
for shard in 1 2; do
    assert_status 1 mxref verify encode answers --shard $shard/2 --json shard$shard.json
done
assert_status 1 mxref merge shard1.json shard2.json --json report.json
summary="$causes"' | [.[0].case.got, (map(.error_sizes["one-ulp"]) | add), (map(.error_sizes.special) | add)]'
assert_json report.json "$summary == $(jq -c "$summary" whole.json)" "${causes}[0].error_sizes.special == 1"

# Sections that repeat a cause are folded, unless --verbose is given.
assert_status 1 mxref run encode --count 500 -- "$unit" ties_away
assert_output_matches '^FAIL  encode .*round=rne.*: [0-9]+ more sections with the faults or rules above'
[ "$(wc -l <output)" -lt 40 ] || fail "the report has $(wc -l <output) lines, expected under 40"
assert_status 1 mxref run encode --count 500 --verbose -- "$unit" ties_away
assert_output_lacks 'more sections'
