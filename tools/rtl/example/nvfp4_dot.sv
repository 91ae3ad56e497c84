// The dot product of two rows of NVFP4 blocks plus a Float32 addend, in three clocks.
//
// A block's scaled sum is exact. The blocks and the addend keep 25 bits below their largest
// exponent, and the total is rounded once. Block 0 and lane 0 are in the low bits.
module nvfp4_dot #(
    parameter int BLOCKS = 6,
    parameter int LANES  = 16  // in a block; at most 28, which keeps its sum within 12 bits
) (
    input  logic                      clock,
    input  logic [      7*BLOCKS-1:0] a_scales,  // UE4M3
    input  logic [      7*BLOCKS-1:0] b_scales,
    input  logic [4*LANES*BLOCKS-1:0] a,
    input  logic [4*LANES*BLOCKS-1:0] b,
    input  logic [              31:0] addend,
    output logic [              31:0] result
);
  localparam int FRACTION_BITS = 25, BLOCK_BITS = 12 + FRACTION_BITS;

  // The product of two E2M1 codes, in units of 2^-2, as two's complement.
  function automatic logic [12:0] multiply_elements(input [3:0] x, input [3:0] y);
    logic [3:0] significand;
    logic [2:0] shift;
    logic [12:0] product;
    significand = 4'({x[2:1] != 0, x[0]}) * 4'({y[2:1] != 0, y[0]});
    shift = 3'(x[2:1]) - 3'(x[2:1] != 0) + 3'(y[2:1]) - 3'(y[2:1] != 0);
    product = 13'(significand) << shift;
    multiply_elements = x[3] != y[3] ? -product : product;
  endfunction

  // {a biased exponent, a significand with 3 fraction bits}
  function automatic logic [7:0] decode_scale(input [6:0] code);
    decode_scale = code[6:3] == 0 ? {4'd1, 1'b0, code[2:0]} : {code[6:3], 1'b1, code[2:0]};
  endfunction

  // Stage 1: each block's sum, times its two scales.
  logic [BLOCKS-1:0] signs, nans;
  logic [8*BLOCKS-1:0] exponents;
  logic [BLOCK_BITS*BLOCKS-1:0] magnitudes;

  for (genvar block = 0; block < BLOCKS; block++) begin : blocks
    // An adder tree. Node n has the children 2n and 2n + 1.
    for (genvar n = 2 * LANES - 1; n >= 1; n--) begin : nodes
      logic [12:0] sum;
      if (n >= LANES) begin : leaf
        localparam int LANE = LANES * block + n - LANES;
        assign sum = multiply_elements(a[4*LANE+:4], b[4*LANE+:4]);
      end else begin : branch
        assign sum = nodes[2*n].sum + nodes[2*n+1].sum;
      end
    end

    logic [3:0] a_exponent, a_significand, b_exponent, b_significand;
    logic [7:0] scale_significand;
    logic [11:0] sum_magnitude;
    logic [19:0] scaled;  // with 8 fraction bits
    assign {a_exponent, a_significand} = decode_scale(a_scales[7*block+:7]);
    assign {b_exponent, b_significand} = decode_scale(b_scales[7*block+:7]);
    assign scale_significand = 8'(a_significand) * 8'(b_significand);
    assign sum_magnitude = 12'(signs[block] ? -nodes[1].sum : nodes[1].sum);
    assign scaled = 20'(sum_magnitude) * 20'(scale_significand);

    assign signs[block] = nodes[1].sum[12];
    assign nans[block] = a_scales[7*block+:7] == 7'h7f || b_scales[7*block+:7] == 7'h7f;
    // Subtract two UE4M3 biases and add Float32's.
    assign exponents[8*block+:8] = 8'(a_exponent) + 8'(b_exponent) + 8'(127 - 2 * 7);
    assign magnitudes[BLOCK_BITS*block+:BLOCK_BITS] = BLOCK_BITS'(scaled) << (FRACTION_BITS - 8);
  end

  logic has_nan_1;
  logic [BLOCKS-1:0] signs_1;
  logic [8*BLOCKS-1:0] exponents_1;
  logic [BLOCK_BITS*BLOCKS-1:0] magnitudes_1;
  logic [31:0] addend_1;
  always_ff @(posedge clock) begin
    has_nan_1 <= nans != 0;
    {signs_1, exponents_1, magnitudes_1, addend_1} <= {signs, exponents, magnitudes, addend};
  end

  // Stages 2 and 3.
  block_accumulator #(
      .BLOCKS(BLOCKS), .EXPONENT_BITS(8), .BIAS(127),
      .BLOCK_BITS(BLOCK_BITS), .FRACTION_BITS(FRACTION_BITS)
  ) accumulator (
      .clock(clock),
      .block_signs(signs_1), .block_exponents(exponents_1), .block_magnitudes(magnitudes_1),
      .has_nan(has_nan_1), .has_inf(2'b00), .addend(addend_1), .result(result)
  );
endmodule
