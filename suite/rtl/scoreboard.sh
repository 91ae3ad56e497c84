# shellcheck shell=sh source=rtl/simulation.sh
# The DPI-C package passes the example, and fails on a mismatch or a missing result.
simulator=verilator
. "$SOURCE/suite/rtl/simulation.sh"

add_fault_selector mxfp4_dot.sv
inject_fault truncation "31'(round_up)" "31'd0"
replace_once "$unit" '<= {in_valid,' "<= {fault == 128'(\"no_output\") ? 1'b0 : in_valid,"
replace_once "$unit" 'assign in_ready = ' "assign in_ready = fault == 128'(\"unready\") ? 1'b0 : "
assert_status 0 make_example dpi
assert_output_matches '^PASS: [0-9]{4} checked \(0 wrong, [1-9][0-9]* free\)'

while read -r fault message; do
    ! ./mxfp4_dot_scoreboard.dpi +fault="$fault" >output 2>&1 || fail "$fault passed"
    assert_output_matches "$message"
    assert_output_lacks PASS
done <<END
truncation in 'dot a=mxfp4 .*: the result is [0-9a-f]+ .*, expected
no_output NO VERDICT: [0-9]+ cases have no result
unready NO VERDICT: nothing was checked
END
