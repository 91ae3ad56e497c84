// The port wrapper of a fixed-latency unit with two modes.
// verilator lint_off UNUSEDSIGNAL
module mx_quantizer_bench;
  logic clock, reset, in_valid;
  logic [7:0][7:0] mode, out_mode;
  logic [31:0][31:0] in, values;
  logic [32:0][7:0] out;

  mxref_fixed_bench #(
      .KEYS({"quantize block=32 round=rne overflow=sat scale=floor in=f32|bf16 ",
             "format=mxfp8-e4m3|mxfp8-e5m2|mxfp6-e2m3|mxfp6-e3m2|mxfp4|mxint8"}),
      .LATENCY(2), .INPUTS(32), .INPUT_BITS(32), .OUTPUTS(33), .OUTPUT_BITS(8)
  ) bench (.*);

  // A BFloat16 is the top half of a Float32, so one shift widens every lane.
  assign values = mode[0] == 1 ? in << 16 : in;

  logic [7:0] scale, code_bits;
  logic [255:0] codes;
  mx_quantizer unit (.format(mode[1][2:0]), .*);

  // The bits above an FP6 or FP4 code are no part of the answer.
  assign code_bits = out_mode[1] == 4 ? 8'h0f : out_mode[1] == 2 || out_mode[1] == 3 ? 8'h3f : 8'hff;
  assign out = {codes & {32{code_bits}}, scale};
endmodule
