// The exact product of two FP8 codes, each E4M3 or E5M2: magnitude * 2^(exponent - 36).
module fp8_multiplier (
    input  logic       a_is_e5m2,
    input  logic       b_is_e5m2,
    input  logic [7:0] a,
    input  logic [7:0] b,
    output logic       is_nan,
    output logic       is_inf,
    output logic       sign,
    output logic [5:0] exponent,
    output logic [7:0] magnitude
);
  // {NaN, Inf, an exponent with E5M2's bias, a significand with 3 fraction bits}
  function automatic logic [10:0] decode_magnitude(input is_e5m2, input [6:0] code);
    logic is_normal;
    is_normal = is_e5m2 ? code[6:2] != 0 : code[6:3] != 0;
    if (is_e5m2)
      decode_magnitude = {code[6:2] == 5'h1f && code[1:0] != 0, code == 7'h7c,
                          is_normal ? code[6:2] : 5'd1, is_normal, code[1:0], 1'b0};
    else
      decode_magnitude = {code == 7'h7f, 1'b0,
                          is_normal ? 5'(code[6:3]) + 5'd8 : 5'd9, is_normal, code[2:0]};
  endfunction

  logic a_is_nan, a_is_inf, b_is_nan, b_is_inf;
  logic [4:0] a_exponent, b_exponent;
  logic [3:0] a_significand, b_significand;
  assign {a_is_nan, a_is_inf, a_exponent, a_significand} = decode_magnitude(a_is_e5m2, a[6:0]);
  assign {b_is_nan, b_is_inf, b_exponent, b_significand} = decode_magnitude(b_is_e5m2, b[6:0]);

  assign is_inf = a_is_inf || b_is_inf;
  assign is_nan = a_is_nan || b_is_nan || is_inf && (a_significand == 0 || b_significand == 0);
  assign sign = a[7] ^ b[7];
  assign exponent = 6'(a_exponent) + 6'(b_exponent);
  assign magnitude = 8'(a_significand) * 8'(b_significand);
endmodule
