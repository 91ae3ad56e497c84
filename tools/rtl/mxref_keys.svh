// Part of mxref_bench: matching an @ line with KEYS.

// The n-th non-empty token of `text`, from 0, or "".
function automatic string get_token(string text, byte separator, int n);
  // verilator no_inline_task
  int start, token_count;
  start = 0;
  token_count = 0;
  for (int i = 0; i <= text.len(); i++)
    if (i == text.len() || text[i] == separator) begin
      if (i > start && token_count == n) return text.substr(start, i - 1);
      if (i > start) token_count++;
      start = i + 1;
    end
  return "";
endfunction

// The value of a key in an @ line, or "". The operation is the value of the key "".
function automatic string get_key_value(string header, string key);
  // verilator no_inline_task
  int start;
  start = 0;
  if (key == "") return get_token(header, " ", 0);
  for (int i = 0; i < header.len(); i++)
    if (header[i] == " ") start = i + 1;
    else if (header[i] == "=" && header.substr(start, i - 1) == key)
      return get_token(header.substr(i + 1, header.len() - 1), " ", 0);
  return key == "tensor-scale" ? "no" : "";  // an @ line omits this default
endfunction

function automatic bit is_key_in_keys(string key);
  string keys;
  keys = $sformatf("%0s", KEYS);
  for (int n = 0; get_token(keys, " ", n) != ""; n++)
    if (get_token(get_token(keys, " ", n), "=", 0) == key) return 1;
  return 0;
endfunction

function automatic bit has_mixed_formats(string header);
  return get_key_value(header, "a") != get_key_value(header, "b");
endfunction

// Whether a section has two operand formats, and KEYS does not name both.
function automatic bit has_unlisted_format(string header);
  return has_mixed_formats(header) && !(is_key_in_keys("a") && is_key_in_keys("b"));
endfunction

// Whether a section has an addend or a tensor scale that KEYS does not name.
function automatic bit has_unlisted_input(string header);
  return get_key_value(header, "addend") == "yes" && !is_key_in_keys("addend") ||
      get_key_value(header, "tensor-scale") != "no" && !is_key_in_keys("tensor-scale");
endfunction

int mode_count, mode_value_counts[8];  // how many values each mode has
string mode_keys = "";  // their names, with blanks between

task automatic match_keys(string header, output bit matched, output bit [63:0] modes);
  string keys, token, key, values, value;
  int value_count, value_index;
  keys = $sformatf("%0s", KEYS);
  matched = 1;
  modes = 0;
  mode_count = 0;
  mode_keys = "";
  for (int n = 0; get_token(keys, " ", n) != ""; n++) begin
    token = get_token(keys, " ", n);
    key = get_token(token, "=", 0);
    values = get_token(token, "=", 1);
    if (values == "") begin
      values = token;
      key = "";
    end
    value = get_key_value(header, key);
    value_index = -1;
    for (value_count = 0; get_token(values, "|", value_count) != ""; value_count++)
      if (get_token(values, "|", value_count) == value) value_index = value_count;
    if (value_index < 0) matched = 0;
    if (value_count > 1 && mode_count == 8) fail("KEYS has more than 8 tokens with alternatives");
    else if (value_count > 1) begin
      modes[8*mode_count+:8] = 8'(value_index);
      mode_value_counts[mode_count] = value_count;
      if (key == "") key = "operation";
      mode_keys = {mode_keys, " ", key};
      mode_count++;
    end
  end
endtask
