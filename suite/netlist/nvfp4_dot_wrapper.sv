// @ dot a=nvfp4 length=96 addend=yes
module nvfp4_dot_wrapper (
    input  logic          clock,
    input  logic [1663:0] inputs,
    output logic [  31:0] outputs
);
  logic [41:0] a_scales, b_scales;
  logic [383:0] a, b;
  for (genvar block = 0; block < 6; block++) begin : blocks
    assign a_scales[7*block+:7] = inputs[136*block+:7];
    assign b_scales[7*block+:7] = inputs[136*(6+block)+:7];
    for (genvar lane = 0; lane < 16; lane++) begin : lanes
      assign a[4*(16*block+lane)+:4] = inputs[136*block+8*(1+lane)+:4];
      assign b[4*(16*block+lane)+:4] = inputs[136*(6+block)+8*(1+lane)+:4];
    end
  end

  nvfp4_dot unit (.addend(inputs[1663:1632]), .result(outputs), .*);
endmodule
