// @ dot a=mxfp4 length=32 acc=exact out=f32
// @ dot a=mxfp4 length=32 acc=exact out=bf16
module mxfp4_dot_wrapper (
    input  logic         clock,
    input  logic         section,
    input  logic [527:0] inputs,
    output logic [ 31:0] outputs
);
  logic [127:0] a, b;
  for (genvar lane = 0; lane < 32; lane++) begin : lanes
    assign a[4*lane+:4] = inputs[8*(1+lane)+:4];
    assign b[4*lane+:4] = inputs[8*(34+lane)+:4];
  end

  logic [31:0] result;
  mxfp4_dot unit (
      .clock, .reset(1'b0), .in_valid(1'b1), .in_ready(), .out_valid(), .out_ready(1'b1),
      .to_bf16(section), .a_scale(inputs[7:0]), .b_scale(inputs[8*33+:8]), .a, .b, .result
  );
  assign outputs = section ? 32'(result[15:0]) : result;
endmodule
