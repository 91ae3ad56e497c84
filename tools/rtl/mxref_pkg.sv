// libmxref for scoreboards, through DPI-C. Build it with mxref_dpi.c and link with -lmxref.
//
// A case's fields are in the order of a case file's line, each in the low bits of a word. A
// fixed-point field over 64 bits takes several words, the low one first.

// verilator lint_off TIMESCALEMOD
// verilator lint_off DECLFILENAME
package mxref_pkg;
  // Four-state, so that an x in an answer fails instead of turning into 0.
  typedef logic [63:0] mxref_words[$];

  typedef enum int {
    MXREF_FAILED,
    MXREF_PASSED,
    MXREF_FREE,    // it passed, and some other answers would have
    MXREF_NOTED    // nothing is required of this case, so nothing was checked
  } mxref_verdict;

  import "DPI-C" function chandle mxref_dpi_open(string keys);
  import "DPI-C" function void mxref_dpi_close(chandle handle);
  import "DPI-C" function string mxref_dpi_get_keys(chandle handle);
  import "DPI-C" function int mxref_dpi_get_input_count(chandle handle);
  import "DPI-C" function int mxref_dpi_get_output_count(chandle handle);
  import "DPI-C" function void mxref_dpi_set_word(chandle handle, int index, longint unsigned word);
  import "DPI-C" function longint unsigned mxref_dpi_get_word(chandle handle, int index);
  import "DPI-C" function int mxref_dpi_answer(chandle handle);
  import "DPI-C" function int mxref_dpi_judge(chandle handle);
  import "DPI-C" function string mxref_dpi_get_message(chandle handle);
  import "DPI-C" function string mxref_dpi_get_error(chandle handle);

  // An operation with its keys. A usage error, such as an incorrect word count, is a $fatal.
  class mxref_op;
    string keys;  // with the defaults filled in
    int input_count, output_count;
    string message;  // why the last answer failed, or ""
    local chandle handle;

    // From the text of an @ line, such as "quantize format=mxfp4 in=bf16".
    function new(string text);
      handle = mxref_dpi_open(text);
      if (handle == null) $fatal(1, "mxref: out of memory");
      input_count = mxref_dpi_get_input_count(handle);
      output_count = mxref_dpi_get_output_count(handle);
      if (input_count == 0) $fatal(1, "mxref: %s", mxref_dpi_get_error(handle));
      else keys = mxref_dpi_get_keys(handle);
    endfunction

    function void close();
      if (handle != null) mxref_dpi_close(handle);
      handle = null;
    endfunction

    // False if a word has an x or z.
    local function bit set_words(string direction, mxref_words words, int first_index, int count);
      bit is_known = 1;
      if (handle == null) $fatal(1, "mxref: '%s' is closed", keys);
      else if (words.size() != count)
        $fatal(1, "mxref: '%s' has %0d %s words, not %0d", keys, count, direction, words.size());
      else
        foreach (words[i]) begin
          if ($isunknown(words[i])) is_known = 0;
          mxref_dpi_set_word(handle, first_index + i, words[i]);
        end
      return is_known;
    endfunction

    local function void set_inputs(mxref_words inputs);
      bit is_known = set_words("input", inputs, 0, input_count);
      if (!is_known) $fatal(1, "mxref: an input has an x or z");
    endfunction

    // The model's outputs. Other answers may conform too: only `judge` can tell.
    function mxref_words answer(mxref_words inputs);
      mxref_words outputs;
      set_inputs(inputs);
      if (mxref_dpi_answer(handle) == 0) $fatal(1, "mxref: %s", mxref_dpi_get_error(handle));
      for (int i = 0; i < output_count; i++)
        outputs.push_back(mxref_dpi_get_word(handle, input_count + i));
      return outputs;
    endfunction

    function mxref_verdict judge(mxref_words inputs, mxref_words outputs);
      int verdict;
      bit is_known = set_words("output", outputs, input_count, output_count);
      set_inputs(inputs);
      message = "known-bits: the answer has an x or z";
      if (!is_known) return MXREF_FAILED;
      verdict = mxref_dpi_judge(handle);
      if (verdict < 0) $fatal(1, "mxref: %s", mxref_dpi_get_error(handle));
      message = mxref_dpi_get_message(handle);
      return verdict < 0 ? MXREF_FAILED : mxref_verdict'(verdict);
    endfunction
  endclass

  // Pairs results with the sent cases, in order. It does not pass if nothing was checked.
  class mxref_scoreboard;
    int checked, failed, free, noted;
    int max_printed_failures = 10;
    local mxref_op ops[$];
    local mxref_words pending_inputs;  // the inputs of every case in flight

    function void sent(mxref_op op, mxref_words inputs);
      if (inputs.size() != op.input_count)
        $fatal(1, "mxref: '%s' has %0d input words, not %0d", op.keys, op.input_count, inputs.size());
      ops.push_back(op);
      foreach (inputs[i]) pending_inputs.push_back(inputs[i]);
    endfunction

    function void received(mxref_words outputs);
      mxref_op op;
      mxref_words inputs;
      mxref_verdict verdict;
      if (ops.size() == 0) begin
        $fatal(1, "mxref: a result with no case in flight");
        return;
      end
      op = ops.pop_front();
      for (int i = 0; i < op.input_count; i++) inputs.push_back(pending_inputs.pop_front());
      verdict = op.judge(inputs, outputs);
      if (verdict == MXREF_NOTED) noted++;
      else checked++;
      if (verdict == MXREF_FREE) free++;
      if (verdict == MXREF_FAILED) failed++;
      if (verdict == MXREF_FAILED && failed <= max_printed_failures)
        $display("mxref: at time %0t, in '%s': %s", $time, op.keys, op.message);
    endfunction

    // Prints the verdict. Anything but a pass is a $fatal, since $finish exits with 0.
    function void finish();
      string counts;
      counts = $sformatf("%0d checked (%0d wrong, %0d free), %0d noted", checked, failed, free, noted);
      if (failed > 0) $fatal(1, "FAIL: %s", counts);
      else if (ops.size() > 0) $fatal(1, "NO VERDICT: %0d cases have no result", ops.size());
      else if (checked == 0) $fatal(1, "NO VERDICT: nothing was checked");
      else $display("PASS: %s", counts);
    endfunction
  endclass
endpackage
