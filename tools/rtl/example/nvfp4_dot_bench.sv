// The port wrapper of an NVFP4 unit, which leaves the tensor scales to software.
// verilator lint_off UNUSEDSIGNAL
module nvfp4_dot_bench;
  logic clock, reset, in_valid;
  logic [7:0][7:0] mode, out_mode;
  logic [204:0][31:0] in;  // a's 6 blocks, b's 6 blocks, c; a block is a scale and 16 codes
  logic [31:0] out;

  mxref_fixed_bench #(
      .KEYS("dot a=nvfp4 b=nvfp4 block=16 length=96 addend=yes tensor-scale=no out=f32"),
      .LATENCY(3), .INPUTS(205), .INPUT_BITS(32), .OUTPUTS(1), .OUTPUT_BITS(32)
  ) bench (.*);

  // {the scales, the codes}
  function automatic logic [425:0] unpack_operand(input [32*102-1:0] fields);
    for (int block = 0; block < 6; block++) begin
      unpack_operand[384+7*block+:7] = fields[32*17*block+:7];
      for (int lane = 0; lane < 16; lane++)
        unpack_operand[4*(16*block+lane)+:4] = fields[32*(17*block+1+lane)+:4];
    end
  endfunction

  logic [41:0] a_scales, b_scales;
  logic [383:0] a, b;
  assign {a_scales, a} = unpack_operand(in[101:0]);
  assign {b_scales, b} = unpack_operand(in[203:102]);

  nvfp4_dot unit (.addend(in[204]), .result(out), .*);
endmodule
