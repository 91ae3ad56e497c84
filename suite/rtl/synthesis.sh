# shellcheck shell=sh source=support/shell.sh
# The example units become gates and flip-flops, with no latch, loop or undriven wire.
. "$SOURCE/suite/support/shell.sh"
cp "$SOURCE"/tools/rtl/example/*.sv .

for unit in mx_quantizer mxfp4_dot mxfp8_dot nvfp4_dot; do
    assert_status 0 yosys -q -p "
        read_verilog -defer -sv $unit.sv aligned_sum.sv block_accumulator.sv fp8_multiplier.sv;
        chparam -set LANES 2 $unit; synth -noabc -top $unit; check -assert;
        select -assert-none t:*DLATCH*; select -assert-min 32 t:*DFF*"
done
