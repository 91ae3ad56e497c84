// @ quantize format=mxfp8-e4m3 in=f32
// @ quantize format=mxfp8-e4m3 in=bf16
// @ quantize format=mxfp8-e5m2 in=f32
// @ quantize format=mxfp8-e5m2 in=bf16
// @ quantize format=mxfp6-e2m3 in=f32
// @ quantize format=mxfp6-e2m3 in=bf16
// @ quantize format=mxfp6-e3m2 in=f32
// @ quantize format=mxfp6-e3m2 in=bf16
// @ quantize format=mxfp4 in=f32
// @ quantize format=mxfp4 in=bf16
// @ quantize format=mxint8 in=f32
// @ quantize format=mxint8 in=bf16
module mx_quantizer_wrapper (
    input  logic          clock,
    input  logic [   3:0] section,
    input  logic [1023:0] inputs,
    output logic [ 263:0] outputs
);
  logic [1023:0] values;
  for (genvar lane = 0; lane < 32; lane++) begin : lanes
    assign values[32*lane+:32] = section[0] ? {inputs[16*lane+:16], 16'b0} : inputs[32*lane+:32];
  end

  logic [2:0] format;
  logic [7:0] scale, code_mask;
  logic [255:0] codes;
  assign format = section[3:1];
  mx_quantizer unit (.*);

  assign code_mask = format == 4 ? 8'h0f : format == 2 || format == 3 ? 8'h3f : 8'hff;
  assign outputs = {codes & {32{code_mask}}, scale};
endmodule
