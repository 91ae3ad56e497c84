// The port wrapper of a valid/ready unit with one mode.
// verilator lint_off UNUSEDSIGNAL
module mxfp4_dot_bench;
  logic clock, reset, in_valid, in_ready, out_valid, out_ready;
  logic [7:0][7:0] mode, out_mode;
  logic [65:0][7:0] in;  // a's scale, a's 32 codes, b's scale, b's 32 codes
  logic [31:0] out, result;

  mxref_bench #(
      .KEYS("dot a=mxfp4 b=mxfp4 block=32 length=32 addend=no out=f32|bf16"),
      .INPUTS(66), .INPUT_BITS(8), .OUTPUTS(1), .OUTPUT_BITS(32)
  ) bench (.*);

  logic [31:0][3:0] a, b;
  for (genvar lane = 0; lane < 32; lane++) begin : lanes
    assign a[lane] = in[1+lane][3:0];
    assign b[lane] = in[34+lane][3:0];
  end

  mxfp4_dot unit (.to_bf16(mode[0][0]), .a_scale(in[0]), .b_scale(in[33]), .*);
  assign out = out_mode[0] == 1 ? 32'(result[15:0]) : result;
endmodule
