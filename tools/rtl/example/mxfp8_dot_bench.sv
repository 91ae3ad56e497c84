// The port wrapper of a unit with several blocks, an addend, and a mode for each operand.
// verilator lint_off UNUSEDSIGNAL
module mxfp8_dot_bench;
  logic clock, reset, in_valid;
  logic [7:0][7:0] mode, out_mode;
  logic [198:0][31:0] in;  // a's 3 blocks, b's 3 blocks, c; a block is a scale and 32 codes
  logic [31:0] out;

  mxref_fixed_bench #(
      .KEYS({"dot a=mxfp8-e4m3|mxfp8-e5m2 b=mxfp8-e4m3|mxfp8-e5m2 ",
             "block=32 length=96 addend=yes out=f32"}),
      .LATENCY(3), .INPUTS(199), .INPUT_BITS(32), .OUTPUTS(1), .OUTPUT_BITS(32)
  ) bench (.*);

  // {the scales, the codes}
  function automatic logic [791:0] unpack_operand(input [32*99-1:0] fields);
    for (int block = 0; block < 3; block++) begin
      unpack_operand[768+8*block+:8] = fields[32*33*block+:8];
      for (int lane = 0; lane < 32; lane++)
        unpack_operand[8*(32*block+lane)+:8] = fields[32*(33*block+1+lane)+:8];
    end
  endfunction

  logic [23:0] a_scales, b_scales;
  logic [767:0] a, b;
  assign {a_scales, a} = unpack_operand(in[98:0]);
  assign {b_scales, b} = unpack_operand(in[197:99]);

  mxfp8_dot unit (.a_is_e5m2(mode[0][0]), .b_is_e5m2(mode[1][0]), .addend(in[198]), .result(out), .*);
endmodule
