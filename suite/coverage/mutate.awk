# Prints each mutant of a C file on one line: its line's number, a tab, and that line as changed.
function mutate_matches(pattern, replacements,    remaining, prefix, choices, choice_count, i, matched) {
    prefix = ""
    choice_count = split(replacements, choices, ",")
    for (remaining = code; match(remaining, pattern); remaining = substr(remaining, RSTART + RLENGTH)) {
        prefix = prefix substr(remaining, 1, RSTART - 1)
        matched = substr(remaining, RSTART, RLENGTH)
        for (i = 1; i <= choice_count; i++)
            print NR "\t" prefix format_replacement(matched, choices[i]) substr(remaining, RSTART + RLENGTH)
        prefix = prefix matched
    }
}

function format_replacement(matched, choice) {
    if (choice ~ /^BY/)
        return substr(matched, 1, 1) "(" substr(matched, 2) substr(choice, 3) ")"
    return choice == "NOTHING" ? "" : choice
}

/^ *(#|\/\*)/ { next }
{
    code = $0
    sub(/^ +/, "", code)
    mutate_matches(" [+] ", " - , | ")
    mutate_matches(" - ", " + ")
    mutate_matches(" [*] ", " / , + ")
    mutate_matches(" / ", " * , % ")
    mutate_matches(" % ", " / ")
    mutate_matches(" << ", " >> ")
    mutate_matches(" & ", " | ")
    mutate_matches(" [|] ", " & , ^ ")
    mutate_matches(" < ", " <= , > ")
    mutate_matches(" > ", " >= , < ")
    mutate_matches(" <= ", " < , > ")
    mutate_matches(" == ", " != , <= , >= ")
    mutate_matches(" && ", " || ")
    mutate_matches(" [|][|] ", " && ")
    mutate_matches(" [+]= ", " -= , = ")
    mutate_matches("[(]!", "(")
    mutate_matches(" !t", " t")
    mutate_matches("^if [(]", "if (0 && ,if (1 || ")
    mutate_matches("[ (]-?(0x[0-9a-f]+|[0-9]+([.][0-9]+)?U?)", "BY+1,BY-1")
    mutate_matches("nearbyint", "round,floor,ceil")
    mutate_matches("fmax", "fmin")
    mutate_matches("fabs", "NOTHING")
    mutate_matches("isfinite", "!isnan,!isinf")
    mutate_matches("isnan", "isinf")
    mutate_matches("signbit[(]value[)]", "(value < 0)")
    mutate_matches("INFINITY", "NAN")
    mutate_matches("[^_]NAN", " INFINITY, 0")
    mutate_matches("saturate[)]", "!saturate)")
    mutate_matches("type->(max|inf|nan)", "type->max,type->inf,type->nan")
    mutate_matches("a[.]", "b.")
    mutate_matches("b[.]", "a.")
    mutate_matches("\\[[in]\\]", "[0]")
}
