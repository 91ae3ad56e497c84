# shellcheck shell=sh source=rtl/simulation.sh
# The example dot unit passes; injected faults, a broken handshake and bad files never do.
. "$SOURCE/suite/rtl/simulation.sh"

assert_status 0 make_example dot
assert_output_matches '^PASS: [0-9]{4,} checked .* 2 sections, 0 skipped'
assert_output_lacks '^mxref_bench'

add_fault_selector mxfp4_dot.sv
replace_once "$unit" 'sum = x[' "if (fault == 128'(\"lane\") && lane == 31) product = 0; sum = x["
inject_fault nan "b_scale == 8'hff" "1'b0"
inject_fault subnormal "4'(code[0])" "4'd0"
inject_fault truncation "31'(round_up)" "31'd0"
replace_once "$unit" ', to_bf16_2);' ", fault == 128'(\"stage\") ? to_bf16_1 : to_bf16_2);"
replace_once "$unit" 'result <= ' "result <= fault == 128'(\"unknown\") ? 'x : "
inject_fault stuck '!out_valid || out_ready' "1'b0"
replace_once "$unit" 'if (in_ready) begin' "if (in_ready || fault == 128'(\"unheld\")) begin"
replace_once "$unit" '<= {in_valid, valid_1, valid_2}' \
    "<= {fault == 128'(\"extra\") ? 1'b1 : fault == 128'(\"lost\") ? in_valid && a_scale != 0 :
        fault == 128'(\"floating\") ? 1'bx : in_valid, valid_1, valid_2}"
replace_once mxfp4_dot_bench.sv 'b=mxfp4 block=32 length=32 addend=no' 'length=32'
build_bench mxfp4_dot_bench
cp dot.cases unit.cases

assert_simulation_status 1 +fault=lane
assert_sole_fault report.json 'product-dropped lanes=31'
assert_simulation_status 1 +fault=nan
assert_sole_fault report.json 'nan-scale-read-as-number only=b'
assert_simulation_status 1 +fault=subnormal
assert_sole_fault report.json 'subnormals-read-as-zero'
assert_simulation_status 1 +fault=truncation
assert_sole_fault report.json 'result-truncated'
assert_simulation_status 1 +fault=stage
assert_output_matches "the mode 'out' is taken from the wrong pipeline stage"

for out in f32 bf16; do
    mxref gen dot --format mxfp4 --length 32 --acc exact --out $out --count 100
done >unit.cases
for traffic in '+bubbles=0 +stalls=0' '+bubbles=90 +seed=2' '+stalls=90 +seed=3' +interleave=0; do
    # shellcheck disable=SC2086 # a list of arguments
    assert_simulation_status 0 $traffic
    assert_output_lacks '^mxref_bench'
done
assert_simulation_status 2 +stalls=many
assert_output_matches 'stalls takes a number from 0 to 99'

assert_simulation_status 1 +fault=unheld
assert_output_matches 'answers depend on stalls or on neighbouring cases'
assert_simulation_status 0 +fault=unheld +stalls=0
assert_simulation_status 1 +fault=unknown
[ "$simulator" = verilator ] || assert_output_matches 'x or z'
assert_simulation_status 2 +fault=stuck
assert_output_matches 'the handshake has stalled'
assert_simulation_status 2 +fault=lost
assert_output_matches 'the handshake has stalled'
assert_simulation_status 2 +fault=extra
assert_output_matches 'a result with no case in flight'
assert_simulation_status 2 +fault=floating
[ "$simulator" = verilator ] || assert_output_matches 'out_valid is x or z'

# assert_offline_status STATUS FILE: the simulation reads FILE, and mxref verifies
# its answers against unit.cases.
assert_offline_status() {
    mxref eval unit.cases >answers
    $simulation +vectors="$2" +answers=answers >simulator.log 2>&1 || true
    assert_status "$1" mxref verify unit.cases answers
    $simulation +vectors="$2" >log 2>&1 || true
    assert_status "$1" mxref verify unit.cases --log log
    cp simulator.log output
}
assert_offline_status 0 unit.cases
printf '\357\273\277' >saved.cases
sed '/^[0-9a-f]/ y/abcdef /ABCDEF\t/; s/$/\r/' unit.cases >>saved.cases
assert_offline_status 0 saved.cases
assert_offline_status 2 missing.cases
assert_output_matches 'cannot open missing.cases'
: >truncated.cases
assert_offline_status 2 truncated.cases
assert_output_matches 'has no cases'
for head_options in '-n 50' '-c 5000' '-c -40'; do
    # shellcheck disable=SC2086 # a list of arguments
    head $head_options unit.cases >truncated.cases
    assert_offline_status 2 truncated.cases
    assert_output_matches 'is the file truncated'
done
head -n 103 unit.cases >truncated.cases
assert_offline_status 2 truncated.cases

# KEYS names neither b nor addend here. The addend does not fit the ports; MXFP6 codes do.
for keys in '--addend yes' '--out f32' '--b mxfp6-e2m3' '--out bf16'; do
    # shellcheck disable=SC2086 # a list of arguments
    mxref gen dot --a mxfp4 --length 32 $keys --count 30
done >unit.cases
assert_simulation_status 0
assert_output_matches '^skip .*addend=yes' '^skip .*b=mxfp6' '^PASS: 60 checked .* 4 sections, 2 skipped'
assert_offline_status 0 unit.cases
mxref gen dot --a mxfp4 --length 32 --addend yes --count 30 -o unit.cases
assert_simulation_status 2
assert_output_matches 'wider than INPUT_BITS|but INPUTS is 66'

mxref gen dot --format mxint8 --count 5 -o unit.cases
assert_simulation_status 2
assert_output_matches 'every case was skipped'

# The ports are wider than the unit needs, so an addend and two formats fit: they are still skipped.
replace_once mxfp4_dot_bench.sv '[65:0][7:0] in' '[69:0][31:0] in'
replace_once mxfp4_dot_bench.sv '.INPUTS(66), .INPUT_BITS(8)' '.INPUTS(70), .INPUT_BITS(32)'
replace_once mxfp4_dot_bench.sv '(in[0]), .b_scale(in[33])' '(in[0][7:0]), .b_scale(in[33][7:0])'
build_bench mxfp4_dot_bench
for keys in '--addend yes' '--addend no' '--b mxfp6-e2m3'; do
    # shellcheck disable=SC2086 # a list of arguments
    mxref gen dot --a mxfp4 --length 32 $keys --count 30
done >unit.cases
assert_simulation_status 0
assert_output_matches '^skip .*addend=yes' '^skip .*b=mxfp6' '^PASS: 30 checked .* 3 sections, 2 skipped'

# Only the section with two formats matches KEYS, as in a default run for a unit of length 64.
{
    mxref gen dot --a mxfp4 --length 96 --count 30
    mxref gen dot --a mxfp4 --b mxfp6-e2m3 --length 32 --count 30
} >unit.cases
assert_simulation_status 2
assert_output_matches 'every case was skipped'
