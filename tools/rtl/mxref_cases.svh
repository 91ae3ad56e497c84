// Part of mxref_bench: reading the cases.

// By section. One that is skipped has no outputs, and its cases are not kept.
int section_case_counts[$], section_output_counts[$], section_first_indices[$];
bit [63:0] section_modes[$];
bit [0:0] section_has_unlisted_format[$], section_has_unlisted_input[$];
// By case.
bit [INPUTS*INPUT_BITS-1:0] cases[$];

string vectors_path;
int vectors_file, line_number, next_char;
int remaining_case_count, expected_field_count;
bit is_section_supported;
// A section that matches KEYS is optional if it has a format or an input that KEYS does not name.
bit is_section_optional, is_format_unlisted;
bit has_single_format_dot;  // whether or not it matches KEYS
// The most fields in a supported section that is not optional, and in one with an unlisted input.
int max_required_field_count, max_optional_field_count;
string first_size_error = "";  // of the optional sections
bit [31:0] digest;

function automatic bit [63:0] get_case_modes(int index);
  bit [63:0] modes;
  modes = 0;
  for (int section = 0; section < section_case_counts.size(); section++)
    if (section_first_indices[section] <= index) modes = section_modes[section];
  return modes;
endfunction

task automatic fail_at_line(string message);
  fail($sformatf("%s:%0d: %s", vectors_path, line_number, message));
endtask

// The section does not fit the ports: skips it if it is optional, and otherwise fails.
task automatic reject_section(string message);
  if (!is_section_optional) fail_at_line(message);
  if (first_size_error == "")
    first_size_error = $sformatf("%s:%0d: %s", vectors_path, line_number, message);
  is_section_supported = 0;
  section_output_counts[section_output_counts.size()-1] = 0;
endtask

task automatic end_section;
  if (remaining_case_count != 0)
    fail_at_line($sformatf("the section has %0d fewer cases than cases=: is the file truncated?",
                           remaining_case_count));
endtask

task automatic read_header;
  string header, operation;
  bit [63:0] modes;
  int output_count, block;
  end_section();
  header = "";
  next_char = $fgetc(vectors_file);
  while (next_char != LF && next_char != END_OF_FILE && next_char != int'("#")) begin
    header = $sformatf("%s%c", header, next_char <= 32 ? 8'd32 : 8'(next_char));
    next_char = $fgetc(vectors_file);
  end
  match_keys(header, is_section_supported, modes);
  operation = get_key_value(header, "");
  block = parse_decimal(get_key_value(header, "block"));
  if (operation == "quantize") output_count = block + 1;
  else if (operation == "dequantize") output_count = block;
  else if (get_key_value(header, "nan-flag") == "yes") output_count = 2;
  else output_count = 1;
  remaining_case_count = parse_decimal(get_key_value(header, "cases"));
  expected_field_count = 0;
  if (remaining_case_count < 0 || output_count < 1)
    fail_at_line("the @ line needs all its keys and cases=, as mxref gen writes it");
  is_format_unlisted = has_unlisted_format(header);
  is_section_optional = is_format_unlisted || has_unlisted_input(header);
  if (get_key_value(header, "") == "dot" && !has_mixed_formats(header)) has_single_format_dot = 1;
  section_case_counts.push_back(remaining_case_count);
  section_output_counts.push_back(is_section_supported ? output_count : 0);
  section_first_indices.push_back(cases.size());
  section_modes.push_back(modes);
  section_has_unlisted_format.push_back(is_format_unlisted);
  section_has_unlisted_input.push_back(has_unlisted_input(header));
  if (is_section_supported && output_count > OUTPUTS)
    reject_section($sformatf("%0d fields per answer, but OUTPUTS is %0d, in%s",
                             output_count, OUTPUTS, header));
endtask

task automatic read_case;
  logic [INPUT_BITS+63:0] field;  // 64 extra bits detect a field that is too wide
  bit [INPUTS*INPUT_BITS-1:0] fields;
  int field_count;
  fields = 0;
  field_count = 0;
  // No field starts with a character below "0", nor with ":".
  while (!failed && (next_char >= 48 && next_char != 58 || next_char == 32 || next_char == TAB)) begin
    if (next_char > 32) begin
      if ($ungetc(next_char, vectors_file) == END_OF_FILE) field = 'x;
      if ($fscanf(vectors_file, "%h", field) != 1) fail_at_line("a field is not hexadecimal");
      if ($isunknown(field)) fail_at_line("a field has an x or z digit; the bench takes no 0x");
      if (is_section_supported && field[INPUT_BITS+:64] != 0)
        reject_section($sformatf("field %0d is wider than INPUT_BITS, which is %0d",
                                 field_count, INPUT_BITS));
      if (field_count < INPUTS) fields[field_count*INPUT_BITS+:INPUT_BITS] = field[INPUT_BITS-1:0];
      digest = {digest[26:0], digest[31:27]} + field[31:0];
      field_count++;
    end
    next_char = $fgetc(vectors_file);
  end
  if (field_count == 0) fail_at_line("this is not a line of a case file");
  if (is_section_supported && field_count > INPUTS)
    reject_section($sformatf("%0d fields per case, but INPUTS is %0d", field_count, INPUTS));
  if (expected_field_count != 0 && field_count != expected_field_count)
    fail_at_line($sformatf("%0d fields, not %0d: is the file truncated?",
                           field_count, expected_field_count));
  expected_field_count = field_count;
  if (is_section_supported) cases.push_back(fields);
  if (is_section_supported && !is_section_optional && field_count > max_required_field_count)
    max_required_field_count = field_count;
  if (is_section_supported && is_section_optional && !is_format_unlisted &&
      field_count > max_optional_field_count)
    max_optional_field_count = field_count;
endtask

// A wrapper may misread an optional section even if it fits. So one is answered only if the run has
// no simpler section, or if INPUTS was sized for its inputs. Drops the skipped sections' cases.
task automatic skip_optional_sections;
  int kept_count, first_index;
  bit reads_unlisted_inputs;
  kept_count = 0;
  reads_unlisted_inputs = max_required_field_count == 0 ||
      max_required_field_count < INPUTS && max_optional_field_count == INPUTS;
  for (int section = 0; section < section_case_counts.size(); section++) begin
    if (section_has_unlisted_format[section] && has_single_format_dot ||
        section_has_unlisted_input[section] && !reads_unlisted_inputs)
      section_output_counts[section] = 0;
    first_index = section_first_indices[section];
    section_first_indices[section] = kept_count;
    if (section_output_counts[section] != 0)
      for (int i = 0; i < section_case_counts[section]; i++) begin
        cases[kept_count] = cases[first_index+i];
        kept_count++;
      end
  end
  while (cases.size() > kept_count) cases.delete(cases.size() - 1);
  if (kept_count == 0 && first_size_error != "") fail(first_size_error);
endtask

task automatic skip_text;
  // verilator lint_off UNUSEDSIGNAL
  reg [8*64-1:0] text;
  // verilator lint_on UNUSEDSIGNAL
  if ($fgets(text, vectors_file) == 0) next_char = END_OF_FILE;
  else next_char = int'(text[7:0]);
endtask

task automatic read_vectors;
  if (!$value$plusargs("vectors=%s", vectors_path))
    fail("give +vectors=FILE, or start the simulation through mxref-sim");
  else vectors_file = $fopen(vectors_path, "r");
  if (vectors_file == 0) fail($sformatf("cannot open %s", vectors_path));
  next_char = failed ? END_OF_FILE : $fgetc(vectors_file);
  while (next_char > 127) next_char = $fgetc(vectors_file);  // a byte order mark
  for (line_number = 1; next_char != END_OF_FILE && !failed; line_number++) begin
    while (next_char == 32 || next_char == TAB || next_char == CR) next_char = $fgetc(vectors_file);
    if (next_char == int'("@")) read_header();
    else if (next_char != int'("#") && next_char != LF) begin
      if (remaining_case_count == 0)
        fail_at_line("a case precedes the first @ line or exceeds its cases=");
      remaining_case_count--;
      // A log's digest covers the sections that are skipped too.
      if (is_section_supported || answers_file == 0) read_case();
    end
    while (next_char != LF && next_char != END_OF_FILE) skip_text();
    if (next_char != LF) fail_at_line("the last line has no newline: is the file truncated?");
    next_char = $fgetc(vectors_file);
  end
  end_section();
  if (section_case_counts.size() == 0) fail($sformatf("%s has no cases", vectors_path));
  if (!failed) skip_optional_sections();
endtask
