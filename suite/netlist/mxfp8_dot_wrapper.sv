// @ dot a=mxfp8-e4m3 length=96 addend=yes
// @ dot a=mxfp8-e5m2 length=96 addend=yes
module mxfp8_dot_wrapper (
    input  logic          clock,
    input  logic          section,
    input  logic [1615:0] inputs,
    output logic [  31:0] outputs
);
  logic [23:0] a_scales, b_scales;
  logic [767:0] a, b;
  for (genvar block = 0; block < 3; block++) begin : blocks
    assign {a[256*block+:256], a_scales[8*block+:8]} = inputs[264*block+:264];
    assign {b[256*block+:256], b_scales[8*block+:8]} = inputs[264*(3+block)+:264];
  end

  mxfp8_dot unit (
      .a_is_e5m2(section), .b_is_e5m2(section), .addend(inputs[1615:1584]), .result(outputs), .*
  );
endmodule
