# shellcheck shell=sh source=support/shell.sh
# The fuzzers' seeds reach their parsers, and each input that once broke one now exits normally.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=fuzz/parsers.sh
. "$SOURCE/suite/fuzz/parsers.sh"

make_seeds
for parser in $parsers; do
    choose_parser "$parser"
    accepted_count=0
    for input in "seeds/$parser"/* "$SOURCE/suite/fuzz/found/$parser"-*; do
        [ -f "$input" ] || continue
        cp "$input" "$file"
        status=0
        # shellcheck disable=SC2086 # a list of words
        mxref $command >output 2>&1 || status=$?
        [ $status -le 2 ] || fail "status $status on $input"
        assert_output_lacks 'Sanitizer|runtime error'
        [ $status != 0 ] || accepted_count=$((accepted_count + 1))
    done
    [ $accepted_count -gt 0 ] || fail "no seed of $parser is accepted"
done
