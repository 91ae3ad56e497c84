// The dot product of two MXFP4 blocks (MX 6.1), summed exactly and rounded once to nearest even.
//
// Three stages, with valid/ready on both sides. Lane 0 is in the low bits.
module mxfp4_dot #(
    parameter int LANES = 32  // at most 56, which keeps the sum within 13 bits
) (
    input logic clock,
    input logic reset,

    input  logic               in_valid,
    output logic               in_ready,
    input  logic               to_bf16,   // otherwise Float32
    input  logic [        7:0] a_scale,
    input  logic [        7:0] b_scale,
    input  logic [4*LANES-1:0] a,
    input  logic [4*LANES-1:0] b,

    output logic        out_valid,
    input  logic        out_ready,
    output logic [31:0] result      // a BFloat16 is in the low half
);
  // An E2M1 magnitude, in units of 2^-1.
  function automatic logic [3:0] decode_magnitude(input [2:0] code);
    decode_magnitude = code[2:1] == 0 ? 4'(code[0]) : {3'b001, code[0]} << (code[2:1] - 2'd1);
  endfunction

  // In units of 2^-2, as two's complement.
  function automatic logic [13:0] sum_products(input [4*LANES-1:0] x, input [4*LANES-1:0] y);
    logic [13:0] product, sum;
    sum = 0;
    for (int lane = 0; lane < LANES; lane++) begin
      product = 14'(decode_magnitude(x[4*lane+:3])) * 14'(decode_magnitude(y[4*lane+:3]));
      sum = x[4*lane+3] != y[4*lane+3] ? sum - product : sum + product;
    end
    sum_products = sum;
  endfunction

  function automatic logic [3:0] count_leading_zeros(input [12:0] bits);
    count_leading_zeros = 13;
    for (int i = 0; i < 13; i++) if (bits[i]) count_leading_zeros = 4'(12 - i);
  endfunction

  // The exponent is biased, and is that of the significand's top bit.
  function automatic logic [31:0] round_result(input nan, input negative, input integer exponent,
                                               input [12:0] significand, input bf16);
    integer fraction_bits, shift;
    logic [23:0] kept;
    logic [25:0] dropped;
    logic [30:0] magnitude;
    logic round_up;
    fraction_bits = bf16 ? 7 : 23;
    shift = 23 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    {kept, dropped} = {significand, 37'b0} >> (shift > 26 ? 26 : shift);
    round_up = dropped[25] && (dropped[24:0] != 0 || kept[0]);
    magnitude = (31'(exponent < 1 ? 0 : exponent - 1) << fraction_bits) + 31'(kept) + 31'(round_up);
    if (exponent > 254) magnitude = 31'hff << fraction_bits;
    if (significand == 0) magnitude = 0;
    if (nan) round_result = bf16 ? 32'h7fc0 : 32'h7fc00000;
    else round_result = bf16 ? {16'b0, negative, magnitude[14:0]} : {negative, magnitude};
  endfunction

  logic valid_1, to_bf16_1, nan_1;
  logic [8:0] scales_1;
  logic [13:0] sum_1;
  logic [12:0] magnitude_1;
  assign magnitude_1 = 13'(sum_1[13] ? -sum_1 : sum_1);

  logic valid_2, to_bf16_2, nan_2, negative_2;
  logic signed [9:0] exponent_2;
  logic [12:0] significand_2;

  // The whole pipeline waits for its last stage.
  assign in_ready = !out_valid || out_ready;

  always_ff @(posedge clock) begin
    if (reset) {valid_1, valid_2, out_valid} <= 0;
    else if (in_ready) {valid_1, valid_2, out_valid} <= {in_valid, valid_1, valid_2};

    if (in_ready) begin
      to_bf16_1 <= to_bf16;
      nan_1 <= a_scale == 8'hff || b_scale == 8'hff;
      scales_1 <= 9'(a_scale) + 9'(b_scale);
      sum_1 <= sum_products(a, b);

      to_bf16_2 <= to_bf16_1;
      nan_2 <= nan_1;
      negative_2 <= sum_1[13];
      // Subtract two E8M0 biases and add Float32's. Bit 12 of sum_1 has the weight 2^10.
      exponent_2 <= 10'(scales_1) - 10'd127 + 10'd10 - 10'(count_leading_zeros(magnitude_1));
      significand_2 <= magnitude_1 << count_leading_zeros(magnitude_1);

      result <= round_result(nan_2, negative_2, 32'(exponent_2), significand_2, to_bf16_2);
    end
  end
endmodule
