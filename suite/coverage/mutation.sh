# shellcheck shell=sh source=support/shell.sh
# Mutates the example's source. A survivor of smoke must survive the full level, and be listed
# as equivalent.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=support/example.sh
. "$SOURCE/suite/support/example.sh"
original=$SOURCE/tools/example/arithmetic.c
tab=$(printf '\t')

"$BUILD/suite/coverage/gaussian" >gaussian.cases
run_plugin() {
    mxref run "$@" --no-skips --no-diagnosis --timeout 5 --threads 1 --plugin ./plugin.so >/dev/null 2>&1
}

# The example also has an addend, other block sizes, 16-bit results, and `ovf` for every type.
run_level() {
    run_plugin --level "$1" && run_plugin dot --level "$1" --addend yes --block 8 --length 21 &&
        run_plugin dot --level "$1" --a mxfp8-e5m2 --b mxint8 &&
        run_plugin encode --level "$1" --overflow ovf &&
        run_plugin dequantize --level "$1" --out f16 && run_plugin dequantize --level "$1" --out bf16
}

mutant_count=0 smoke_kill_count=0 gaussian_kill_count=0
: >survivors
awk -f "$SOURCE/suite/coverage/mutate.awk" "$original" | sort -u >candidates
while IFS=$tab read -r line_number line; do
    [ "$(sed -n "${line_number}s/^ *//p" "$original")" != "$line" ] || continue
    LINE=$line awk "{ print NR == $line_number ? ENVIRON[\"LINE\"] : \$0 }" "$original" >arithmetic.c
    build_example . 2>/dev/null || continue
    mutant_count=$((mutant_count + 1))
    run_plugin --cases gaussian.cases || gaussian_kill_count=$((gaussian_kill_count + 1))
    if run_level smoke; then
        run_level full || echo "the full level kills: $line" >>survivors
        printf '%s\n' "$line" >>survivors
    else
        smoke_kill_count=$((smoke_kill_count + 1))
    fi
done <candidates

echo "$mutant_count mutants: smoke kills $smoke_kill_count, and as many Gaussian cases kill $gaussian_kill_count"
grep -v '^#' "$SOURCE/suite/coverage/equivalent_mutants" | grep . | sort >expected_survivors
sort survivors | assert_status 0 diff expected_survivors -
