# shellcheck shell=sh
# Usage: synthesize.sh UNIT COUNT SEED, with $SOURCE set to the source tree.
#
# Writes `mutants`, a list of COUNT mutants that Yosys draws, and netlist.aig, a combinational
# netlist whose input `mutant` activates the mutant on that line of the list, or none if it is 0.
#
# UNIT_wrapper.sv has the ports `clock`, `inputs` and `outputs`. Each bus holds a case's fields in
# case-file order, the first in the low bits, each in whole bytes. The wrapper ignores the other
# input bits and clears the other output bits. Its "// @" lines are its sections, and go to the file
# `sections`. If there are several, the port `section` is an index into them.
set -eu
unit=$1 count=$2 seed=$3
wrapper=${unit}_wrapper
for file_name in "$unit.sv" aligned_sum.sv block_accumulator.sv fp8_multiplier.sv; do
    cat "$SOURCE/tools/rtl/example/$file_name" >"$file_name"
done
for file_name in "$wrapper.sv" transparent_register.v; do
    cat "$SOURCE/suite/netlist/$file_name" >"$file_name"
done
sed -n 's|^// @ ||p' "$wrapper.sv" >sections

# The unit is flattened first, so that a mutant changes one lane. The wrapper is not mutated.
yosys -q -p "
    read_verilog -defer -sv $(echo ./*.sv | sed 's|\./||g')
    hierarchy -check -top $wrapper; proc
    setattr -set is_wrapper 1 $wrapper/t:\$*
    flatten; opt_expr; opt_clean; techmap -map transparent_register.v t:\$dff
    opt -fine; wreduce; opt_clean; setundef -zero; check -assert
    mutate -list $count -seed $seed -ctrl mutant 20 1 -o mutants c:* a:is_wrapper %d
    script mutants
    techmap; setundef -zero; aigmap
    write_aiger -symbols partial.aig"
[ "$(wc -l <mutants)" -eq "$count" ] || {
    echo "$unit has fewer than $count mutants" >&2
    exit 2
}
mv partial.aig netlist.aig
