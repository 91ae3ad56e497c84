// The unit that the manual connects: 8 lanes of E4M3 and an addend, summed exactly in fixed point.
module fp8_dot8 (
    input  logic        clk,
    input  logic [63:0] x,
    input  logic [63:0] w,
    input  logic [42:0] psum,
    output logic [42:0] sum,
    output logic        is_nan
);
  // In units of 2^-9.
  function automatic logic [42:0] decode_e4m3(logic [7:0] code);
    logic [42:0] magnitude;
    magnitude = code[6:3] == 0 ? 43'(code[2:0]) : 43'({1'b1, code[2:0]}) << (code[6:3] - 4'd1);
    return code[7] ? -magnitude : magnitude;
  endfunction

  function automatic logic [43:0] compute_dot(logic [63:0] a, logic [63:0] b, logic [42:0] c);
    logic nan;
    logic [42:0] total;
    nan   = 0;
    total = c;
    for (int lane = 0; lane < 8; lane++) begin
      total = total + decode_e4m3(a[8*lane+:8]) * decode_e4m3(b[8*lane+:8]);
      if (a[8*lane+:7] == 7'h7f || b[8*lane+:7] == 7'h7f) nan = 1;
    end
    return {nan, total};
  endfunction

  always_ff @(posedge clk) {is_nan, sum} <= compute_dot(x, w, psum);
endmodule
