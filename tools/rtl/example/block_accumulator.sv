// The last two stages of a dot unit: adds the blocks' scaled sums to a Float32 addend, and rounds
// the total to nearest even. A block is worth magnitude * 2^(exponent - BIAS - FRACTION_BITS).
module block_accumulator #(
    parameter int BLOCKS = 1,
    parameter int EXPONENT_BITS = 10,
    parameter int BIAS = 127,  // at least Float32's
    parameter int BLOCK_BITS = 32,
    parameter int FRACTION_BITS = 25  // at least Float32's
) (
    input  logic                            clock,
    input  logic [              BLOCKS-1:0] block_signs,
    input  logic [BLOCKS*EXPONENT_BITS-1:0] block_exponents,
    input  logic [   BLOCKS*BLOCK_BITS-1:0] block_magnitudes,
    input  logic                            has_nan,
    input  logic [                     1:0] has_inf,           // negative, positive
    input  logic [                    31:0] addend,
    output logic [                    31:0] result
);
  localparam int SUM_BITS = BLOCK_BITS + $clog2(BLOCKS + 1);

  // Alignment and addition.
  logic addend_is_normal, addend_is_inf, addend_is_nan;
  logic [EXPONENT_BITS-1:0] addend_exponent;
  logic [BLOCK_BITS-1:0] addend_magnitude;
  assign addend_is_normal = addend[30:23] != 0;
  assign addend_is_inf = addend[30:23] == 8'hff && addend[22:0] == 0;
  assign addend_is_nan = addend[30:23] == 8'hff && addend[22:0] != 0;
  assign addend_exponent = EXPONENT_BITS'({addend[30:24], addend[23] || !addend_is_normal}) +
      EXPONENT_BITS'(BIAS - 127);
  assign addend_magnitude = BLOCK_BITS'({addend_is_normal, addend[22:0]}) << (FRACTION_BITS - 23);

  logic sign, sign_1, has_nan_1;
  logic [1:0] has_inf_1;
  logic [EXPONENT_BITS-1:0] exponent, exponent_1;
  logic [SUM_BITS-1:0] magnitude, magnitude_1;
  aligned_sum #(
      .TERMS(BLOCKS + 1), .EXPONENT_BITS(EXPONENT_BITS), .TERM_BITS(BLOCK_BITS)
  ) adder (
      .term_signs({addend[31], block_signs}),
      .term_exponents({addend_exponent, block_exponents}),
      .term_magnitudes({addend_magnitude, block_magnitudes}),
      .sign(sign), .exponent(exponent), .magnitude(magnitude)
  );

  always_ff @(posedge clock) begin
    {sign_1, exponent_1, magnitude_1} <= {sign, exponent, magnitude};
    has_nan_1 <= has_nan || addend_is_nan;
    has_inf_1 <= has_inf | {addend_is_inf && addend[31], addend_is_inf && !addend[31]};
  end

  // Normalisation and rounding.
  function automatic logic [5:0] count_leading_zeros(input [SUM_BITS-1:0] bits);
    count_leading_zeros = 6'(SUM_BITS);
    for (int i = 0; i < SUM_BITS; i++) if (bits[i]) count_leading_zeros = 6'(SUM_BITS - 1 - i);
  endfunction

  logic [5:0] leading_zeros;
  logic [SUM_BITS-1:0] normalized;
  logic signed [11:0] top_exponent;  // of the leading one, with Float32's bias
  assign leading_zeros = count_leading_zeros(magnitude_1);
  assign normalized = magnitude_1 << leading_zeros;
  assign top_exponent =
      12'(exponent_1) - 12'(leading_zeros) + 12'(SUM_BITS - 1 - FRACTION_BITS + 127 - BIAS);

  // A subnormal result shifts right again. After 25 bits, all of it is in the sticky bit.
  logic is_subnormal, round_up;
  logic [4:0] subnormal_shift;
  logic [23:0] kept;
  logic [SUM_BITS:0] dropped;
  logic [30:0] rounded;
  assign is_subnormal = top_exponent < 1;
  assign subnormal_shift =
      !is_subnormal ? 5'd0 : top_exponent < -24 ? 5'd25 : 5'd1 - 5'(top_exponent);
  assign {kept, dropped} = {normalized, 25'b0} >> subnormal_shift;
  assign round_up = dropped[SUM_BITS] && (dropped[SUM_BITS-1:0] != 0 || kept[0]);
  // A carry out of the fraction lands in the exponent field.
  assign rounded = {kept[23] ? top_exponent[7:0] : 8'd0, kept[22:0]} + 31'(round_up);

  always_ff @(posedge clock)
    if (has_nan_1 || has_inf_1 == 2'b11) result <= 32'h7fc00000;
    else if (has_inf_1 != 0) result <= {has_inf_1[1], 31'h7f800000};
    else if (magnitude_1 == 0) result <= 0;
    else if (top_exponent > 254) result <= {sign_1, 31'h7f800000};
    else result <= {sign_1, rounded};
endmodule
