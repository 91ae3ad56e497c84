# Recomputes the arithmetic of explanations from their text alone, in doubles. Numbers have nine
# digits or more, which gives the tolerance.
function parse_number(text,    parts) {
    sub(/^[0-9a-f]+ \(/, "", text)
    gsub(/[~)]/, "", text)
    sub(/^2\^/, "1x&", text)
    sub(/^-2\^/, "-1x2^", text)
    return split(text, parts, /x2\^/) == 2 ? parts[1] * 2 ^ parts[2] : text + 0
}
function abs(x) { return x < 0 ? -x : x }
function assert_true(condition, property) {
    check_counts[property]++
    if (!condition) {
        print location ": incorrect " property ": " $0
        has_failed = 1
    }
}
function assert_close(x, y, magnitude, property) {
    assert_true(abs(x - y) <= 2e-8 * magnitude, property)
}
function get_cell(name,    text) {
    if (!(name in column_offsets) || substr($0, column_offsets[name] - 1, 2) !~ /^ [^ ]/) return ""
    text = substr($0, column_offsets[name])
    sub(/  .*/, "", text)
    return text
}

function audit_rounding(x, neighbours, result, reason,    ends, inner, outer, midpoint) {
    split(neighbours, ends, / and /)
    inner = abs(parse_number(ends[1])); outer = abs(parse_number(ends[2]))
    midpoint = (inner + outer) / 2
    x = abs(x); result = abs(result)
    assert_true(inner <= x * (1 + 1e-8) && x <= outer * (1 + 1e-8) && inner < outer, "neighbours")
    if (reason ~ /a tie/) assert_close(x, midpoint, x, "tie")
    if (reason ~ /beyond|flushed|lowest/) return
    assert_true(result == inner || result == outer, "result")
    if (reason ~ /toward zero/) assert_true(result == inner, "direction")
    if (reason ~ /away from zero|reaching/) assert_true(result == outer, "direction")
    if (reason ~ /to nearest/)
        assert_true(abs(result - x) <= abs(midpoint - inner) + 1e-8 * x, "direction")
}

function audit_lane(    x, scaled) {
    if (get_cell("scaled") == "" || get_cell("why") ~ /input is subnormal/) return
    x = parse_number(get_cell("input")); scaled = parse_number(get_cell("scaled"))
    if (!has_tensor && !is_f32_order)
        assert_close(operation == "quantize" ? x / scale : x * scale, scaled, abs(scaled), "scaling")
    if (get_cell("neighbours") != "")
        audit_rounding(scaled, get_cell("neighbours"), parse_number(get_cell("result")),
                       get_cell("why"))
    else if (get_cell("why") == "exact")
        assert_close(parse_number(get_cell("result")), scaled, abs(scaled), "exact lane")
}

function audit_dot_row(    value, rounded, unit, scales) {
    value = parse_number(get_cell("value"))
    rounded = get_cell("becomes") == "" ? value : parse_number(get_cell("becomes"))
    if (get_cell("why") ~ /in units of/) {
        unit = parse_number($NF)
        assert_close(parse_number(get_cell("units")) * unit, value, abs(value), "units")
        assert_true(abs(rounded - value) <= unit + 2e-8 * abs(value), "truncation")
    }
    if ($1 == "lane") {
        scales = get_cell("scales") == "" ? 1 : parse_number(get_cell("scales"))
        assert_close(parse_number(get_cell("a")) * parse_number(get_cell("b")) * scales,
                     value, abs(value), "product")
        if (is_grouped) {
            group += value; group_magnitude += abs(value)
            return
        }
    }
    if ($1 == "group") {
        scales = parse_number(get_cell("scales"))
        assert_close(group * scales, value, group_magnitude * scales, "group")
        group = group_magnitude = 0
    }
    if (!is_sequential) return
    if ($1 == "addend") total = total_magnitude = 0
    if ($1 == "sum") {
        assert_close(total, value, total_magnitude, "sum")
        total = rounded; total_magnitude = abs(rounded)
    } else if ($0 ~ /^   /) {
        total += rounded - value
    } else {
        total += rounded; total_magnitude += abs(rounded)
    }
}

/^[^ ]*:[0-9]+/ { location = $1 }
/^@/ {
    operation = $2
    has_tensor = /tensor-scale/; is_f32_order = /order=/; is_grouped = /blackwell-fp4/
    is_sequential = !/f32-tree|cdna3|mma-via-f16/
    total = total_magnitude = group = group_magnitude = is_nonfinite = 0
    next
}
/^scale / { scale = parse_number(substr($0, 13, index($0, ")") - 12)) }
/[ (-](inf|nan)\)?( |$)/ && !/toward .inf/ { is_nonfinite = 1 }
/^$/ { split("", column_offsets); in_table = 0; next }
/^  lane +input / || /^   .* value( |$)/ {
    for (i = 1; i <= NF; i++) column_offsets[$i] = index($0 " ", " " $i " ") + 1
    in_table = 1
    next
}
is_nonfinite { next }
in_table && /^  / { if (operation == "dot") audit_dot_row(); else audit_lane() }
/^input / { x = parse_number(substr($0, 13)) }
# With no product there is no table, and the sum is the addend.
/^products / { has_products = $2 != 0 }
/^addend / && !has_products { total = parse_number(substr($3, 2, length($3) - 2)); total_magnitude = abs(total) }
/^(exact )?sum / {
    x = parse_number($NF)
    if (is_sequential) assert_close(total, x, total_magnitude, "last sum")
}
/^scaled / { x = parse_number($2) }
/^(quotient|formula)? +[^ ]+ [x\/] [^ ]+ = / {
    split(substr($0, 13), tokens, /,? /)
    x = parse_number(tokens[5])
    left = parse_number(tokens[1]); right = parse_number(tokens[3])
    exact = tokens[2] == "x" ? left * right : left / right
    assert_true(abs(exact - x) <= 1e-7 * abs(x) + 2 ^ -149, "formula")
}
/^neighbours / { neighbours = substr($0, 13, index($0, ";") - 13) }
/^rounding / { audit_rounding(x, neighbours, parse_number(substr($2, 1, length($2) - 1)), $0) }
END {
    for (property in check_counts) print check_counts[property] " x " property
    exit has_failed
}
