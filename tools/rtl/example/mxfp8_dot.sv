// The dot product of two rows of MXFP8 blocks (MX 6.2) plus a Float32 addend, in three clocks.
//
// Each addition keeps 25 bits below its largest exponent, and the total is rounded once.
// Block 0 and lane 0 are in the low bits.
module mxfp8_dot #(
    parameter int BLOCKS = 3,
    parameter int LANES  = 32  // in a block
) (
    input  logic                      clock,
    input  logic                      a_is_e5m2,  // otherwise E4M3
    input  logic                      b_is_e5m2,
    input  logic [      8*BLOCKS-1:0] a_scales,
    input  logic [      8*BLOCKS-1:0] b_scales,
    input  logic [8*LANES*BLOCKS-1:0] a,
    input  logic [8*LANES*BLOCKS-1:0] b,
    input  logic [              31:0] addend,
    output logic [              31:0] result
);
  localparam int FRACTION_BITS = 25, BLOCK_BITS = 2 + FRACTION_BITS + $clog2(LANES);

  // Stage 1: each block's sum, with the scales in its exponent.
  logic [BLOCKS-1:0] signs, nans, negative_infs, positive_infs;
  logic [10*BLOCKS-1:0] exponents;
  logic [BLOCK_BITS*BLOCKS-1:0] magnitudes;

  for (genvar block = 0; block < BLOCKS; block++) begin : blocks
    logic [LANES-1:0] lane_nans, lane_infs, lane_signs;
    logic [6*LANES-1:0] lane_exponents;
    logic [8*LANES-1:0] lane_magnitudes;
    for (genvar lane = 0; lane < LANES; lane++) begin : lanes
      fp8_multiplier multiplier (
          .a_is_e5m2(a_is_e5m2), .a(a[8*(LANES*block+lane)+:8]),
          .b_is_e5m2(b_is_e5m2), .b(b[8*(LANES*block+lane)+:8]),
          .is_nan(lane_nans[lane]), .is_inf(lane_infs[lane]), .sign(lane_signs[lane]),
          .exponent(lane_exponents[6*lane+:6]), .magnitude(lane_magnitudes[8*lane+:8])
      );
    end

    logic [5:0] max_exponent;
    aligned_sum #(
        .TERMS(LANES), .EXPONENT_BITS(6), .TERM_BITS(8), .GUARD_BITS(FRACTION_BITS - 6)
    ) adder (
        .term_signs(lane_signs), .term_exponents(lane_exponents), .term_magnitudes(lane_magnitudes),
        .sign(signs[block]), .exponent(max_exponent),
        .magnitude(magnitudes[BLOCK_BITS*block+:BLOCK_BITS])
    );

    logic [7:0] a_scale, b_scale;
    assign a_scale = a_scales[8*block+:8];
    assign b_scale = b_scales[8*block+:8];
    assign exponents[10*block+:10] = 10'(max_exponent) + 10'(a_scale) + 10'(b_scale);
    assign nans[block] = lane_nans != 0 || a_scale == 8'hff || b_scale == 8'hff;
    assign negative_infs[block] = (lane_infs & lane_signs) != 0;
    assign positive_infs[block] = (lane_infs & ~lane_signs) != 0;
  end

  logic has_nan_1;
  logic [1:0] has_inf_1;
  logic [BLOCKS-1:0] signs_1;
  logic [10*BLOCKS-1:0] exponents_1;
  logic [BLOCK_BITS*BLOCKS-1:0] magnitudes_1;
  logic [31:0] addend_1;
  always_ff @(posedge clock) begin
    has_nan_1 <= nans != 0;
    has_inf_1 <= {negative_infs != 0, positive_infs != 0};
    {signs_1, exponents_1, magnitudes_1, addend_1} <= {signs, exponents, magnitudes, addend};
  end

  // Stages 2 and 3. The bias is that of two E5M2 elements and two E8M0 scales.
  block_accumulator #(
      .BLOCKS(BLOCKS), .EXPONENT_BITS(10), .BIAS(2 * 15 + 2 * 127),
      .BLOCK_BITS(BLOCK_BITS), .FRACTION_BITS(FRACTION_BITS)
  ) accumulator (
      .clock(clock),
      .block_signs(signs_1), .block_exponents(exponents_1), .block_magnitudes(magnitudes_1),
      .has_nan(has_nan_1), .has_inf(has_inf_1), .addend(addend_1), .result(result)
  );
endmodule
