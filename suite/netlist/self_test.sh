# shellcheck shell=sh source=support/shell.sh
# The netlist mutation tool classifies known mutants correctly, and fails on weak stimulus.
. "$SOURCE/suite/support/shell.sh"
classify=$BUILD/suite/netlist/classify

assert_holes_are_rejected() {
    for hole_file in "$1"/hole-*.cases; do
        assert_status 1 mxref verify "$hole_file" --stored-outputs --no-diagnosis
    done
}

mkdir planted
cd planted
cp "$SOURCE/tools/rtl/example/mxfp4_dot.sv" "$SOURCE/suite/netlist/mxfp4_dot_wrapper.sv" \
    "$SOURCE/suite/netlist/planted_wrapper.sv" "$SOURCE/suite/netlist/transparent_register.v" .
assert_status 0 yosys -q -p "read_verilog -sv mxfp4_dot.sv mxfp4_dot_wrapper.sv planted_wrapper.sv
    hierarchy -top planted_wrapper; proc; flatten; opt_expr; opt_clean
    techmap -map transparent_register.v t:\$dff; opt; techmap; setundef -zero; aigmap
    write_aiger -symbols netlist.aig"
echo 'dot a=mxfp4 length=32 acc=exact' >sections
assert_status 0 "$classify" 6 20 0
assert_output_matches '^1 killed' '^2 hole solver' '^3 permitted proof' '^4 equivalent' \
    '^5 hole solver' '^6 permitted search'
assert_holes_are_rejected .

echo 'dot a=mxfp4 length=32 acc=exact out=bf16' >sections
assert_status 2 "$classify" 6 20 0
assert_output_matches 'the unit with no mutant violates the rule'
echo 'dot a=mxfp4 length=64' >sections
assert_status 2 "$classify" 6 20 0
assert_output_matches 'the port inputs has 528 bits, but .* needs 1056'

# Yosys's mutants: smoke kills most of them, and its first case alone does not.
mkdir ../mxfp4_dot
cd ../mxfp4_dot
assert_status 0 sh "$SOURCE/suite/netlist/synthesize.sh" mxfp4_dot 12 1
"$classify" 12 20 0 >smoke_classes
[ "$(grep -c killed smoke_classes)" -ge 8 ] || fail "smoke kills under 8 of 12 mutants"
"$classify" 12 20 1 >classes
[ "$(grep -cE 'killed|hole' classes)" = "$(grep -cE 'killed|hole' smoke_classes)" ] ||
    fail "the number of mutants that violate a rule depends on the smoke cases"
cd ..
assert_holes_are_rejected mxfp4_dot
assert_status 1 sh "$SOURCE/suite/netlist/report.sh" mxfp4_dot
assert_output_matches '^hole mxfp4_dot [0-9]+ ' '^    mxfp4_dot.sv:[0-9]+: .+' '^FAILED'

# assert_report_status STATUS KILLED_COUNT: with one hole and one undecided mutant.
assert_report_status() {
    { seq -f '%g killed smoke' "$2" && printf '998 hole solver\n999 undecided timeout\n'; } >mxfp4_dot/classes
    assert_status "$1" sh "$SOURCE/suite/netlist/report.sh" mxfp4_dot
}
assert_report_status 1 198
assert_report_status 0 199
assert_output_matches '^total +201 +199 +1 +0 +0 +1 +99.50%' '^undecided mxfp4_dot 999' 'is 99.00%'
