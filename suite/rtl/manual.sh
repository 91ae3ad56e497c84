# shellcheck shell=sh source=rtl/simulation.sh
# The manual's wrapper and commands connect a unit with other ports.
. "$SOURCE/suite/rtl/simulation.sh"

cp "$SOURCE/suite/rtl/fp8_dot8.sv" .
print_manual_block rtl systemverilog 1 >my_bench.sv
[ "$(wc -l <my_bench.sv)" -lt 30 ] || fail "the wrapper has 30 lines or more"
print_manual_block rtl shell "$([ "$simulator" = verilator ] && echo 1 || echo 2)" >commands

run_manual_commands() {
    assert_status "$1" env RTL="$RTL" MAKEFLAGS="$fast_build_flags" sh -e commands
}
run_manual_commands 0
assert_output_matches '^PASS: [0-9]{3,} checked .* 1 section, 0 skipped'

if [ "$simulator" = verilator ]; then
    trap 'rm -rf "$scratch" "$BUILD/conformance"' EXIT
    print_manual_block rtl shell 3 >commands
    replace_once commands ' check ' " check TEST_SUITE_LOG='$scratch/suite.log' "
    run_manual_commands 0
    assert_output_matches 'PASS.*: conformance/dot-e4m3' '# TOTAL: 2' '# PASS: +2'
    exit
fi

replace_once my_bench.sv 'LATENCY(1)' 'LATENCY(0)'
run_manual_commands 1
replace_once fp8_dot8.sv 'always_ff @(posedge clk) {is_nan, sum} <=' 'assign {is_nan, sum} ='
run_manual_commands 0

# KEYS need not name an addend for which the ports have a field.
replace_once my_bench.sv ' addend=yes' ''
run_manual_commands 0
assert_output_matches '^PASS: [0-9]{3,} checked .* 1 section, 0 skipped'
for addend in no yes; do
    mxref gen dot --a e4m3 --length 8 --addend $addend --acc exact --out fixed43.18 --nan-flag yes --count 30
done >unit.cases
simulation='vvp -n my_bench.vvp'
assert_simulation_status 0
assert_output_matches '^PASS: .* 2 sections, 0 skipped'

cp my_bench.sv original.sv
while read -r status original faulty message; do
    cp original.sv my_bench.sv
    replace_once my_bench.sv "$original" "$faulty"
    run_manual_commands "$status" </dev/null
    assert_output_matches "$message"
done <<END
2 INPUTS(17) INPUTS(16) 17 fields per case, but INPUTS is 16
2 OUTPUTS(2) OUTPUTS(1) 2 fields per answer, but OUTPUTS is 1
2 INPUT_BITS(43) INPUT_BITS(32) field 16 is wider than INPUT_BITS
END
