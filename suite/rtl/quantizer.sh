# shellcheck shell=sh source=rtl/simulation.sh
# The example quantizer passes, and each injected fault fails and is diagnosed.
. "$SOURCE/suite/rtl/simulation.sh"

assert_status 0 make_example quantizer
assert_output_matches '^PASS: [0-9]{4,} checked .* 18 sections, 6 skipped'
assert_output_lacks '^mxref_bench'

assert_status 0 make_example memh
assert_output_matches '^PASS: [0-9]{3} checked, [1-9][0-9]* free'
memh=./mx_quantizer_memh.$simulator
[ "$simulator" = verilator ] || memh="vvp -n $memh"
mv vectors.memh complete.memh
for bytes in missing 0 100000; do
    [ $bytes = missing ] || head -c $bytes complete.memh >vectors.memh
    ! $memh >output 2>&1 || fail "vectors of $bytes bytes passed"
    assert_output_matches 'was not loaded'
done

add_fault_selector mx_quantizer.sv
inject_fault ties '(dropped[24:0] != 0 || kept[0])' "1'b1"
replace_once "$unit" ': (dropped[24:0] != 0 ||' ": (dropped[24:0] >> (fault == 128'(\"sticky\") ? 22 : 0) != 0 ||"
inject_fault lane 'block[32*lane+23+:8] > largest' 'lane != 19 && block[32*lane+23+:8] > largest'
inject_fault stage 'encode_block(values_1, scale_1, format_1)' 'encode_block(values_1, scale_1, format)'
build_bench mx_quantizer_bench
mxref gen quantize --format mxfp8-e4m3 --in f32 --count 400 -o unit.cases

assert_simulation_status 0
assert_simulation_status 1 +fault=ties
assert_sole_fault report.json 'ties-away'
assert_output_lacks '^mxref_bench'
assert_simulation_status 1 +fault=sticky
assert_sole_fault report.json 'sticky-lost bits=3'
assert_simulation_status 1 +fault=lane
assert_sole_fault report.json 'maximum-skips-lane lanes=19'
mxref gen quantize --format mxfp4 --in f32 --count 100 -o unit.cases
assert_simulation_status 1 +fault=stage
assert_output_matches "the mode 'format' is taken from the wrong pipeline stage"
assert_output_lacks "the mode 'in'|neighbouring"
# That fault is visible only when modes change between cases.
assert_simulation_status 0 +fault=stage +interleave=0
