# shellcheck shell=sh
# Usage: report.sh DIRECTORY...
#
# Reads each unit's `mutants` and `classes`, lists the holes and the undecided mutants, and prints
# the scores. Fails if smoke kills under 99.5% of the mutants that violate a rule.
set -eu

# list_mutants CLASS DIRECTORY...: a cell's name has the line of the source that made it.
list_mutants() {
    class=$1
    shift
    for unit; do
        paste -d ' ' "$unit/classes" "$unit/mutants" | while read -r number actual_class method mutation; do
            [ "$actual_class" = "$class" ] || continue
            location=$(printf '%s\n' "$mutation" | sed -n 's/.* -cell [^ ]*\$\([a-z0-9_]*\.sv:[0-9]*\).*/\1/p')
            [ -n "$location" ] || location=$(printf '%s\n' "$mutation" | tr ' ' '\n' |
                sed -n '/_wrapper\.sv/d; s/^\([a-z0-9_]*\.sv:[1-9][0-9]*\).*/\1/p' | xargs)
            echo "$class $unit $number ($method)"
            printf '    %s\n' "$mutation" | sed 's/mutate.* -mode //; s/ -module [^ ]*//; s/ -src [^ ]*//g'
            for line in $location; do
                echo "    $line: $(sed -n "${line#*:}s/^ *//p" "$unit/${line%:*}")"
            done
            [ "$class" != hole ] || echo "    case: $PWD/$unit/hole-$number.cases"
        done
    done
}

list_mutants hole "$@"
list_mutants undecided "$@"

for unit; do
    sed "s|^|$unit |" "$unit/classes"
done | awk -v units="$*" '
    function format_score(killed_count, missed_count) {
        if (killed_count + missed_count == 0)
            return "-"
        # Rounded down, so that a score under the limit never prints as the limit.
        return sprintf("%.2f%%", int(10000 * killed_count / (killed_count + missed_count)) / 100)
    }
    function print_row(unit) {
        printf row_format, unit, counts[unit], counts[unit, "killed"] + 0, counts[unit, "hole"] + 0,
            counts[unit, "permitted"] + 0, counts[unit, "equivalent"] + 0, counts[unit, "undecided"] + 0,
            format_score(counts[unit, "killed"], counts[unit, "hole"])
    }
    { counts[$1]++; counts[$1, $3]++; counts["total"]++; counts["total", $3]++ }
    END {
        row_format = "%-14s %8s %7s %6s %10s %11s %10s %8s\n"
        printf row_format, "unit", "mutants", "killed", "holes", "permitted", "equivalent", "undecided", "score"
        unit_count = split(units, names)
        for (i = 1; i <= unit_count; i++)
            print_row(names[i])
        print_row("total")
        killed_count = counts["total", "killed"]
        hole_count = counts["total", "hole"]
        print "If every undecided mutant is a hole, the score is",
            format_score(killed_count, hole_count + counts["total", "undecided"])
        if (killed_count == 0 || 1000 * killed_count < 995 * (killed_count + hole_count)) {
            print "FAILED: the score is under 99.5%"
            exit 1
        }
    }'
