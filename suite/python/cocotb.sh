# shellcheck shell=sh source=python/python.sh
# The cocotb example passes the dot unit, and fails it with an injected fault.
. "$SOURCE/suite/python/python.sh"

cp "$SOURCE/tools/rtl/example/mxfp4_dot_cocotb.py" .
while IFS='|' read -r status original faulty message; do
    cat "$SOURCE/tools/rtl/example/mxfp4_dot.sv" >mxfp4_dot.sv
    replace_once mxfp4_dot.sv "$original" "$faulty"
    assert_status "$status" python mxfp4_dot_cocotb.py </dev/null
    assert_output_matches "$message"
done <<'END'
0|endmodule|endmodule|TESTS=1 PASS=1
1|31'(round_up)|31'd0|AssertionError: .*: the result is .*, expected
1|result <= |result <= 'x + |ValueError
1|<= {in_valid,|<= {1'b0,|cases have no result
END
