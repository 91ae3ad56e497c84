// The MXFP4 unit with one mutant of each known class, for self_test.sh.
module planted_wrapper (
    input  logic         clock,
    input  logic [  2:0] mutant,
    input  logic [527:0] inputs,
    output logic [ 31:0] outputs
);
  logic [31:0] result;
  mxfp4_dot_wrapper unit (.clock, .section(1'b0), .inputs, .outputs(result));

  // One input in 2^48: a's first 12 codes.
  logic is_trigger, is_nan;
  assign is_trigger = (inputs[8+:96] & {12{8'h0f}}) == 96'h03_01_04_01_05_09_02_06_05_03_05_08;
  assign is_nan = result[30:0] > 31'h7f800000;

  always_comb
    case (mutant)
      3'd1: outputs = result ^ 32'h00100000;  // killed
      3'd2: outputs = result ^ 32'(is_trigger) << 20;  // a hole
      3'd3: outputs = result | 32'(is_nan);  // permitted: a NaN's payload is free
      3'd4: outputs = is_nan ? 32'h7fc00000 : result;  // equivalent: that is the unit's NaN
      3'd5: outputs = result ^ 32'(is_nan || is_trigger);  // a hole behind a permitted difference
      3'd6: outputs = result ^ 32'(result[30:0] == 0) << 31;  // permitted: a zero's sign is free
      default: outputs = result;
    endcase
endmodule
