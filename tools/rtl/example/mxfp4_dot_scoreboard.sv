// A bench with stimulus of its own, which checks results through DPI-C.
module mxfp4_dot_scoreboard;
  import mxref_pkg::*;

  logic clock = 0, reset = 1, in_valid = 0, in_ready, out_valid, out_ready = 0, to_bf16;
  logic [7:0] a_scale, b_scale;
  logic [31:0][3:0] a, b;
  logic [31:0] result;
  mxfp4_dot unit (.*);

  mxref_op f32 = new("dot a=mxfp4 acc=exact out=f32");
  mxref_op bf16 = new("dot a=mxfp4 acc=exact out=bf16");
  mxref_scoreboard scoreboard = new;
  int clocks = 0;

  initial forever #5 clock = !clock;

  always @(posedge clock) begin
    mxref_words words;
    if (in_valid && in_ready) begin
      words.delete();
      words.push_back(64'(a_scale));
      for (int lane = 0; lane < 32; lane++) words.push_back(64'(a[lane]));
      words.push_back(64'(b_scale));
      for (int lane = 0; lane < 32; lane++) words.push_back(64'(b[lane]));
      if (to_bf16) scoreboard.sent(bf16, words);
      else scoreboard.sent(f32, words);
    end
    if (!reset && out_valid && out_ready) begin
      words.delete();
      words.push_back(64'(result));
      scoreboard.received(words);
    end

    if (!in_valid || in_ready) begin
      in_valid <= !reset && clocks < 10000;
      {to_bf16, a_scale, b_scale} <= 17'($urandom);
      a <= {$urandom, $urandom, $urandom, $urandom};
      b <= {$urandom, $urandom, $urandom, $urandom};
    end
    out_ready <= $urandom % 4 != 0;
    reset <= clocks < 2;
    clocks <= clocks + 1;
    if (clocks == 10100) begin
      scoreboard.finish();
      $finish;
    end
  end
endmodule
