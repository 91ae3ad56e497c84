// Drives a valid/ready unit with a case file's inputs and writes its answers, for mxref to check.
// Every error calls $fatal before the last answer is written, so that the run cannot pass.
//
//   +vectors=FILE  the cases, as `mxref gen` writes them
//   +answers=FILE  for `mxref verify`; without it they are printed, for `mxref verify --log`
//   +seed=N +bubbles=PERCENT +stalls=PERCENT +interleave=0|1 +patience=CLOCKS

// verilator lint_off TIMESCALEMOD
// verilator lint_off BLKSEQ
module mxref_bench #(
    // The sections to answer: those whose @ line has all these tokens. The n-th token with
    // alternatives, such as in=f32|bf16, sets mode[n] to the index of the section's value, from 0.
    parameter KEYS = "",
    parameter int INPUTS = 1,  // fields in a case
    parameter int INPUT_BITS = 32,  // of the widest
    parameter int OUTPUTS = 1,
    parameter int OUTPUT_BITS = 32,

    parameter bit INTERLEAVE = 1,  // if 0, the mode changes only while the unit is empty
    parameter int BUBBLES = 20,
    parameter int STALLS = 20,
    parameter int PATIENCE = 1000,  // timeout, in clocks with no handshake
    parameter int HALF_PERIOD = 5
) (
    output logic clock,
    output logic reset,  // active high

    output logic in_valid,
    input logic in_ready,
    output logic [7:0][7:0] mode,
    output logic [INPUTS-1:0][INPUT_BITS-1:0] in,

    input logic out_valid,
    output logic out_ready,
    output logic [7:0][7:0] out_mode,  // of the oldest case in flight
    input logic [OUTPUTS-1:0][OUTPUT_BITS-1:0] out
);
  localparam int RESET_CLOCKS = 16, SETTLE_CLOCKS = 4, DRAIN_CLOCKS = 100, MAX_STALL_CLOCKS = 32;
  localparam int END_OF_FILE = -1, LF = 10, CR = 13, TAB = 9;

  bit failed = 0;
  int answers_file;  // the file, or 0 for the log

  task automatic fail(string message);
    if (!failed) begin
      failed = 1;
      $fatal(1, "mxref_bench: %s", message);
    end
  endtask

  // ---- Settings ----

  int seed, bubbles, stalls, interleave, timeout_clocks;
  bit [31:0] random_state;

  // Its own generator, so that a seed gives the same traffic in every simulator.
  function automatic int draw_below(int limit);
    bit [31:0] mixed;
    random_state += 32'h9e3779b9;
    mixed = (random_state ^ random_state >> 16) * 32'h85ebca6b;
    mixed = (mixed ^ mixed >> 13) * 32'hc2b2ae35;
    return int'((mixed ^ mixed >> 16) % limit);
  endfunction

  // -1 unless the text is a number in decimal.
  function automatic int parse_decimal(string text);
    // verilator no_inline_task
    int number;
    number = text.len() > 0 && text.len() < 10 ? 0 : -1;
    for (int i = 0; i < text.len() && number >= 0; i++)
      number = text[i] >= "0" && text[i] <= "9" ? 10 * number + int'(text[i]) - 48 : -1;
    return number;
  endfunction

  task automatic read_setting(string name, int default_value, int max_value, output int value);
    string text, pattern;
    value = default_value;
    pattern = {name, "=%s"};
    if ($value$plusargs(pattern, text)) value = parse_decimal(text);
    if (value < 0 || value > max_value)
      fail($sformatf("%s takes a number from 0 to %0d", name, max_value));
  endtask

  `include "mxref_keys.svh"
  `include "mxref_cases.svh"
  `include "mxref_answers.svh"
  `include "mxref_isolation.svh"

  // ---- Traffic ----

  int section_sent_counts[];
  int in_flight[$];
  int sent_count, received_count, offered_index;
  int clock_count, idle_clocks, stall_clocks, settled_clocks;
  bit done = 0;

  // A random section, weighted by its unsent cases. With interleave=0, the first that has any.
  function automatic int choose_section();
    int case_offset;
    case_offset = 0;
    if (interleave != 0) case_offset = draw_below(cases.size() - sent_count);
    for (int section = 0; section < section_case_counts.size(); section++)
      if (section_output_counts[section] != 0) begin
        case_offset -= section_case_counts[section] - section_sent_counts[section];
        if (case_offset < 0) return section;
      end
    return 0;
  endfunction

  task automatic record_result(int index);
    results[index] = out;
    has_result[index] = 1;
    received_count++;
    // The last answer is withheld for DRAIN_CLOCKS, in which an extra result fails the run.
    if (received_count < cases.size()) write_answers();
  endtask

  task automatic monitor_handshakes;
    int oldest;
    if ($isunknown(out_valid)) fail($sformatf("out_valid is x or z at time %0t", $time));
    if (in_valid && $isunknown(in_ready)) fail($sformatf("in_ready is x or z at time %0t", $time));
    if (out_ready && (in_valid || in_flight.size() > 0 || sent_count == cases.size()))
      idle_clocks++;
    if (in_valid && in_ready) begin
      in_flight.push_back(offered_index);
      idle_clocks = 0;
    end
    if (out_valid && out_ready) begin
      if (in_flight.size() == 0)
        fail($sformatf("a result with no case in flight at time %0t", $time));
      else begin
        oldest = in_flight.pop_front();
        if (is_isolation_running()) record_isolated_result();
        else record_result(oldest);
      end
      idle_clocks = 0;
    end
    if (received_count == cases.size()) done = idle_clocks >= DRAIN_CLOCKS;
    else if (idle_clocks > timeout_clocks)
      fail($sformatf("the handshake has stalled for %0d clocks, after %0d results of %0d",
                     timeout_clocks, received_count, cases.size()));
  endtask

  // Each port is written whole: Verilator 5.006 misses writes to single elements.
  task automatic drive_inputs(bit valid, bit [63:0] modes);
    in_valid <= valid;
    mode <= modes;
    in <= cases[offered_index];
  endtask

  // A bubble carries another case and other modes, which a unit must not use.
  task automatic offer_case;
    int section;
    bit [63:0] modes;
    bit valid;
    valid = sent_count < cases.size();
    if (draw_below(100) < bubbles) valid = 0;
    modes = mode;
    if (valid) begin
      section = choose_section();
      if (interleave == 0 && section_modes[section] != modes) begin
        valid = 0;
        if (received_count == sent_count) modes = section_modes[section];
      end
    end
    if (valid) begin
      offered_index = section_first_indices[section] + section_sent_counts[section];
      modes = section_modes[section];
      section_sent_counts[section] = section_sent_counts[section] + 1;
      sent_count++;
    end else begin
      offered_index = draw_below(cases.size());
      for (int n = 0; n < mode_count && interleave != 0; n++)
        modes[8*n+:8] = 8'(draw_below(mode_value_counts[n]));
    end
    drive_inputs(valid, modes);
  endtask

  task automatic offer_isolated_case;
    bit valid;
    if (!reset && in_flight.size() == 0) settled_clocks++;
    valid = settled_clocks > SETTLE_CLOCKS;
    if (valid) settled_clocks = 0;
    offered_index = isolated_cases[isolated_index];
    drive_inputs(valid, get_isolated_modes(valid));
  endtask

  // Most stalls are one clock long, and a few are long enough to fill the unit's queues.
  task automatic drive_out_ready;
    if (stall_clocks > 0) stall_clocks--;
    else if (draw_below(100) < stalls) begin
      stall_clocks = 1;
      if (draw_below(MAX_STALL_CLOCKS) == 0) stall_clocks += draw_below(MAX_STALL_CLOCKS);
    end
    out_ready <= stall_clocks == 0 || is_isolation_running();
  endtask

  bit is_empty = 1;
  bit [63:0] oldest_modes;
  assign out_mode = is_empty ? mode : oldest_modes;

  always @(posedge clock) begin
    if (!reset) monitor_handshakes();
    if (reset || !in_valid || in_ready) begin
      if (is_isolation_running()) offer_isolated_case();
      else offer_case();
    end
    is_empty <= in_flight.size() == 0;
    if (in_flight.size() > 0) oldest_modes <= get_case_modes(in_flight[0]);
    drive_out_ready();
    clock_count++;
    reset <= clock_count < RESET_CLOCKS;
  end

  initial begin
    string answers_path;
    {clock, reset, in_valid, out_ready} = 4'b0100;
    mode = 0;
    in = 0;
    // Truncate the file first, so that no failure leaves an earlier run's answers in it.
    if ($value$plusargs("answers=%s", answers_path)) begin
      answers_file = $fopen(answers_path, "w");
      if (answers_file == 0) fail($sformatf("cannot write %s", answers_path));
    end
    read_setting("seed", 1, 999999999, seed);
    read_setting("bubbles", BUBBLES, 99, bubbles);
    read_setting("stalls", STALLS, STALLS == 0 ? 0 : 99, stalls);
    read_setting("interleave", int'(INTERLEAVE), 1, interleave);
    read_setting("patience", PATIENCE, 999999999, timeout_clocks);
    random_state = seed;
    read_vectors();
    results = new[cases.size()];
    has_result = new[cases.size()];
    section_sent_counts = new[section_case_counts.size()];
    if (cases.size() > 0) choose_isolated_cases();

    while (cases.size() > 0 && !done && !failed) #HALF_PERIOD clock = !clock;
    if (done) report_traffic_dependence();
    write_answers();
    if (answers_file != 0) $fclose(answers_file);
    else if (!failed) write_line($sformatf("end %h", digest));
    if (!failed) $finish;
  end
endmodule
