// Part of mxref_bench: writing the answers, in the file's order.

logic [OUTPUTS*OUTPUT_BITS-1:0] results[];
bit [0:0] has_result[];
int written_line_count, writing_section, written_case_count;

task automatic write_line(string text);
  string numbered;
  bit [31:0] crc;
  if (answers_file != 0) $fdisplay(answers_file, "%s", text);
  else begin
    numbered = $sformatf("MXREF1 %0h %s ", written_line_count, text);
    crc = '1;
    for (int i = 0; i < numbered.len(); i++) begin
      crc[7:0] = crc[7:0] ^ numbered[i];
      repeat (8) crc = crc >> 1 ^ (crc[0] ? 32'hedb88320 : 0);
    end
    $display("%s*%h", numbered, ~crc);
  end
  written_line_count++;
endtask

// A digit that is partly unknown could be read as the x of 0x, so such a field is one x.
function automatic string format_result(logic [OUTPUTS*OUTPUT_BITS-1:0] result, int field_count);
  string text;
  logic [OUTPUT_BITS-1:0] field;
  text = "";
  for (int i = 0; i < field_count; i++) begin
    field = result[i*OUTPUT_BITS+:OUTPUT_BITS];
    if ($isunknown(field)) text = {text, " x"};
    else text = $sformatf("%s %h", text, field);
  end
  return text.substr(1, text.len() - 1);
endfunction

task automatic write_answers;
  int index;
  bit is_waiting;
  is_waiting = 0;
  while (!failed && !is_waiting && writing_section < section_case_counts.size()) begin
    index = section_first_indices[writing_section] + written_case_count;
    if (written_case_count == section_case_counts[writing_section]) begin
      writing_section++;
      written_case_count = 0;
    end else begin
      if (section_output_counts[writing_section] == 0) write_line("-");
      else if (has_result[index])
        write_line(format_result(results[index], section_output_counts[writing_section]));
      else is_waiting = 1;
      if (!is_waiting) written_case_count++;
    end
  end
  if (answers_file != 0) $fflush(answers_file);
endtask
