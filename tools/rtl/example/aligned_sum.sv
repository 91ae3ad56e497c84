// Adds sign-magnitude terms, each worth magnitude * 2^exponent, in a window below the largest
// exponent. The window keeps GUARD_BITS below that term's lowest bit, and truncates the rest.
// Term 0 is in the low bits. The sum is worth magnitude * 2^(exponent - GUARD_BITS).
module aligned_sum #(
    parameter int TERMS = 2,
    parameter int EXPONENT_BITS = 8,
    parameter int TERM_BITS = 8,
    parameter int GUARD_BITS = 0,
    parameter int SUM_BITS = TERM_BITS + GUARD_BITS + $clog2(TERMS)
) (
    input  logic [              TERMS-1:0] term_signs,
    input  logic [TERMS*EXPONENT_BITS-1:0] term_exponents,
    input  logic [    TERMS*TERM_BITS-1:0] term_magnitudes,
    output logic                           sign,
    output logic [      EXPONENT_BITS-1:0] exponent,
    output logic [           SUM_BITS-1:0] magnitude
);
  // A tree of comparators and a tree of adders. Node n has the children 2n and 2n + 1.
  for (genvar n = 2 * TERMS - 1; n >= 1; n--) begin : nodes
    logic [EXPONENT_BITS-1:0] max_exponent;
    logic [SUM_BITS:0] sum;  // two's complement

    if (n >= TERMS) begin : leaf
      logic [TERM_BITS-1:0] term;
      logic [EXPONENT_BITS-1:0] distance;
      logic [SUM_BITS:0] aligned;
      assign term = term_magnitudes[TERM_BITS*(n-TERMS)+:TERM_BITS];
      // A zero must not move the window, whatever its exponent.
      assign max_exponent = term == 0 ? '0 : term_exponents[EXPONENT_BITS*(n-TERMS)+:EXPONENT_BITS];
      assign distance = exponent - max_exponent;
      assign aligned = (SUM_BITS + 1)'(term) << GUARD_BITS >> distance;
      assign sum = term_signs[n-TERMS] ? -aligned : aligned;
    end else begin : branch
      assign max_exponent = nodes[2*n].max_exponent > nodes[2*n+1].max_exponent ?
          nodes[2*n].max_exponent : nodes[2*n+1].max_exponent;
      assign sum = nodes[2*n].sum + nodes[2*n+1].sum;
    end
  end

  assign exponent = nodes[1].max_exponent;
  assign sign = nodes[1].sum[SUM_BITS];
  assign magnitude = SUM_BITS'(sign ? -nodes[1].sum : nodes[1].sum);
endmodule
