# shellcheck shell=sh source=support/shell.sh
# The smoke level fails each faulty variant of an independent quantizer and dequantizer.
. "$SOURCE/suite/support/shell.sh"

converter=$BUILD/suite/gen/converter
"$converter" --list >faults
[ "$(wc -l <faults)" -ge 30 ] || fail "the converter has fewer than 30 faults"

cut -d ' ' -f 2- faults | sort -u >selections
while read -r selection; do
    # shellcheck disable=SC2086 # $selection is a list of arguments
    assert_status 0 mxref run $selection -- "$converter"
done <selections

while read -r fault selection; do
    # shellcheck disable=SC2086 # $selection is a list of arguments
    assert_status 1 mxref run $selection --no-diagnosis -- "$converter" "$fault"
done <faults
