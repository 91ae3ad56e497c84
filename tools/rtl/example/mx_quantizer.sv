// An MX quantizer for all six formats: scale=floor, round=rne, overflow=sat, spec=1.1.
//
// It takes a block of Float32 values and its format on every clock, and has the scale and the codes
// two clocks later. Lane 0 is in the low bits. A code takes a byte, FP4 and FP6 in its low bits.
module mx_quantizer #(
    parameter int LANES = 32
) (
    input  logic                clock,
    input  logic [         2:0] format,  // 0 to 5: E4M3, E5M2, E2M3, E3M2, E2M1, INT8
    input  logic [32*LANES-1:0] values,
    output logic [         7:0] scale,
    output logic [ 8*LANES-1:0] codes
);
  // Stage 1: the scale (MX 6.3).
  logic [32*LANES-1:0] values_1;
  logic [2:0] format_1;
  logic [7:0] scale_1;

  function automatic logic [7:0] compute_scale(input [32*LANES-1:0] block, input [2:0] element);
    logic [7:0] largest, emax;
    case (element)
      3'd0: emax = 8;
      3'd1: emax = 15;
      3'd3: emax = 4;
      3'd5: emax = 0;
      default: emax = 2;
    endcase
    largest = 0;
    for (int lane = 0; lane < LANES; lane++)
      if (block[32*lane+23+:8] > largest) largest = block[32*lane+23+:8];
    if (largest == 8'hff) compute_scale = 8'hff;
    else compute_scale = largest > emax ? largest - emax : 8'h00;
  endfunction

  always_ff @(posedge clock) begin
    values_1 <= values;
    format_1 <= format;
    scale_1  <= compute_scale(values, format);
  end

  // Stage 2: the elements.
  function automatic logic [7:0] encode_element(input [31:0] value, input [7:0] shared_scale,
                                                input [2:0] element);
    integer fraction_bits, emin, lsb_exponent, exponent, shift;
    logic [7:0] largest, sign;
    logic [23:0] significand, kept;
    logic [25:0] dropped;
    logic [9:0] magnitude;
    logic round_up;
    case (element)
      3'd0: begin fraction_bits = 3; emin = -6;  largest = 8'h7e; sign = 8'h80; end
      3'd1: begin fraction_bits = 2; emin = -14; largest = 8'h7b; sign = 8'h80; end
      3'd2: begin fraction_bits = 3; emin = 0;   largest = 8'h1f; sign = 8'h20; end
      3'd3: begin fraction_bits = 2; emin = -2;  largest = 8'h1f; sign = 8'h20; end
      3'd4: begin fraction_bits = 1; emin = 0;   largest = 8'h07; sign = 8'h08; end
      default: begin fraction_bits = 6; emin = 0; largest = 8'h7f; sign = 8'h00; end
    endcase

    // The scaled value is significand * 2^lowest, and its binade in the element type is 2^exponent.
    significand = {value[30:23] != 0, value[22:0]};
    lsb_exponent = 32'(value[30:23]) + {31'b0, !significand[23]} - 23 - 32'(shared_scale);
    exponent = lsb_exponent + 23;
    if (!significand[23]) begin
      exponent = emin;
      for (int i = 0; i < 23; i++) if (significand[i]) exponent = lsb_exponent + i;
    end
    if (exponent < emin) exponent = emin;

    shift = exponent - fraction_bits - lsb_exponent;
    {kept, dropped} = {significand, 26'b0} >> (shift > 26 ? 26 : shift);
    round_up = dropped[25] && (dropped[24:0] != 0 || kept[0]);
    // A carry out of the fraction lands in the exponent field.
    magnitude = 10'((exponent - emin) << fraction_bits) + 10'(kept + 24'(round_up));
    if (magnitude > 10'(largest)) magnitude = 10'(largest);

    if (!value[31]) encode_element = magnitude[7:0];
    else encode_element = sign == 0 ? -magnitude[7:0] : sign | magnitude[7:0];
  endfunction

  function automatic logic [8*LANES-1:0] encode_block(input [32*LANES-1:0] block,
                                                      input [7:0] shared_scale, input [2:0] element);
    for (int lane = 0; lane < LANES; lane++)
      encode_block[8*lane+:8] = encode_element(block[32*lane+:32], shared_scale, element);
  endfunction

  always_ff @(posedge clock) begin
    scale <= scale_1;
    codes <= scale_1 == 8'hff ? '0 : encode_block(values_1, scale_1, format_1);
  end
endmodule
