// Part of mxref_bench: the isolation test, which detects faults that depend on traffic.
//
// Before the run a few cases go through the unit alone, with their inputs held. The first time the
// modes are held too. Then, in turn, each mode has the case's value only on the clock that accepts
// the case. A difference is reported but does not fail, since it may be in a field that is free.

localparam int ISOLATED_CASE_COUNT = 24;

int isolated_cases[ISOLATED_CASE_COUNT];
logic [OUTPUTS*OUTPUT_BITS-1:0] isolated_results[ISOLATED_CASE_COUNT];
int isolated_index = 0, varied_mode = -1;
int changed_by_mode[8];
bit has_mode_fault = 0;

function automatic bit is_isolation_running();
  return isolated_index < ISOLATED_CASE_COUNT;
endfunction

task automatic choose_isolated_cases;
  for (int n = 0; n < ISOLATED_CASE_COUNT; n++) isolated_cases[n] = draw_below(cases.size());
endtask

function automatic bit [63:0] get_isolated_modes(bit valid);
  bit [63:0] modes;
  int other_value;
  modes = get_case_modes(isolated_cases[isolated_index]);
  if (!valid && varied_mode >= 0) begin
    other_value = int'(modes[8*varied_mode+:8]) + 1 +
        draw_below(mode_value_counts[varied_mode] - 1);
    modes[8*varied_mode+:8] = 8'(other_value % mode_value_counts[varied_mode]);
  end
  return modes;
endfunction

task automatic report_mode_faults;
  for (int n = 0; n < mode_count; n++)
    if (changed_by_mode[n] > 0) begin
      $display("mxref_bench: the mode '%s' is taken from the wrong pipeline stage: %s",
               get_token(mode_keys, " ", n),
               $sformatf("%0d of %0d answers change with its value on other clocks",
                         changed_by_mode[n], ISOLATED_CASE_COUNT));
      has_mode_fault = 1;
    end
  $fflush;  // a bad answer may end the simulation
endtask

task automatic record_isolated_result;
  if (varied_mode < 0) isolated_results[isolated_index] = out;
  else if (out !== isolated_results[isolated_index])
    changed_by_mode[varied_mode] = changed_by_mode[varied_mode] + 1;
  varied_mode++;
  if (varied_mode == mode_count || interleave == 0) begin
    varied_mode = -1;
    isolated_index++;
    if (!is_isolation_running()) report_mode_faults();
  end
endtask

task automatic report_traffic_dependence;
  int changed_count;
  changed_count = 0;
  for (int n = 0; n < ISOLATED_CASE_COUNT; n++)
    if (results[isolated_cases[n]] !== isolated_results[n]) changed_count++;
  if (changed_count > 0 && !has_mode_fault)
    $display("mxref_bench: answers depend on stalls or on neighbouring cases: %s",
             $sformatf("%0d of %0d differ when sent alone", changed_count, ISOLATED_CASE_COUNT));
endtask
