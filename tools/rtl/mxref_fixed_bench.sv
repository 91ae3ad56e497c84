// mxref_bench for a unit with no handshake, whose result comes LATENCY clocks after its inputs.

// verilator lint_off TIMESCALEMOD
module mxref_fixed_bench #(
    parameter int LATENCY = 0,  // 0 for a combinational unit

    parameter KEYS = "",
    parameter int INPUTS = 1,
    parameter int INPUT_BITS = 32,
    parameter int OUTPUTS = 1,
    parameter int OUTPUT_BITS = 32,
    parameter bit INTERLEAVE = 1,
    parameter int BUBBLES = 20,
    parameter int HALF_PERIOD = 5
) (
    output logic clock,
    output logic reset,
    output logic in_valid,
    output logic [7:0][7:0] mode,
    output logic [INPUTS-1:0][INPUT_BITS-1:0] in,
    output logic [7:0][7:0] out_mode,
    input logic [OUTPUTS-1:0][OUTPUT_BITS-1:0] out
);
  logic unused_out_ready;
  logic [LATENCY:0] delayed_valid, valid;
  assign valid = delayed_valid | (LATENCY + 1)'(in_valid);
  always_ff @(posedge clock) delayed_valid <= reset ? '0 : valid << 1;

  mxref_bench #(
      .KEYS(KEYS),
      .INPUTS(INPUTS),
      .INPUT_BITS(INPUT_BITS),
      .OUTPUTS(OUTPUTS),
      .OUTPUT_BITS(OUTPUT_BITS),
      .INTERLEAVE(INTERLEAVE),
      .BUBBLES(BUBBLES),
      .STALLS(0),
      .PATIENCE(LATENCY + 1),
      .HALF_PERIOD(HALF_PERIOD)
  ) bench (
      .in_ready (1'b1),
      .out_valid(valid[LATENCY]),
      .out_ready(unused_out_ready),
      .*
  );
endmodule
