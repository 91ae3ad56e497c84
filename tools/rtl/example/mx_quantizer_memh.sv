// A self-checking bench that needs no mxref when it runs, only the file that this writes:
//
//   mxref gen quantize --format mxfp4 --in f32 --count 800 --as memh -o vectors.memh
module mx_quantizer_memh;
  localparam int CASES = 800;
  logic [1295:0] vectors[0:CASES-1];

  logic clock = 0;
  logic [7:0] mark, scale, expected_scale;
  logic [1023:0] values;
  logic [255:0] codes, expected_codes;
  int checked = 0;

  // The file has the first field on top. Lanes are alike, so the order need only be the same.
  mx_quantizer unit (.format(3'd4), .*);

  initial begin
    $readmemh("vectors.memh", vectors);
    for (int i = 0; i < CASES; i++) begin
      {mark, values, expected_scale, expected_codes} = vectors[i];
      // A missing or short file leaves zeros or x, and simulators only warn of it.
      if (mark !== 8'h80 && mark !== 8'h81) $fatal(1, "vector %0d was not loaded", i);
      repeat (4) #5 clock = !clock;
      #5;
      if (mark === 8'h80) begin
        // With != an x would count as equal.
        if ({scale, codes} !== {expected_scale, expected_codes}) $fatal(1, "vector %0d differs", i);
        checked++;
      end
    end
    $display("PASS: %0d checked, %0d free", checked, CASES - checked);
    $finish;
  end
endmodule
