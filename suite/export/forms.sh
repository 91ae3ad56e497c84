# shellcheck shell=sh source=support/shell.sh
# Every form holds the case file's fields and marks, and can be read back.
. "$SOURCE/suite/support/shell.sh"

# Each gives a line for each case: the mark, and then all the digits.
extract_case_digits() {
    sed -E '/^[#@]/d; s/^(.*)#.* free$/81\1/; t joined; s/^(.*)#.*/80\1/; :joined; s/[ :]//g' "$1"
}
extract_memh_digits() {
    sed -E 's| *//.*||; /^$/d; s/_//g' "$1"
}
extract_c_digits() {
    sed -En 's| *//.*||; /^0x/ s/0x|[, ]//gp' "$1"
}

while read -r keys; do
    for form in cases memh c npy; do
        # shellcheck disable=SC2086 # a list of words
        assert_status 0 mxref gen $keys --count 60 --as $form -o all.$form
        # shellcheck disable=SC2086 # a list of words
        assert_status 0 mxref gen $keys --count 60 --as $form --inputs-only -o inputs.$form
    done
    extract_case_digits all.cases >expected
    [ "$(wc -l <expected)" = 60 ] || fail "not 60 cases: $keys"
    extract_memh_digits all.memh | cmp - expected || fail "memh differs: $keys"
    extract_c_digits all.c | cmp - expected || fail "C differs: $keys"
    mxref eval all.cases >answers
    mxref verify all.cases --stored-outputs >report
    for form in memh c npy; do
        mxref verify all.$form --stored-outputs | cmp - report || fail "$form reads back otherwise: $keys"
        mxref verify inputs.$form answers | cmp - report || fail "$form has other inputs: $keys"
        assert_status 2 mxref verify inputs.$form
        assert_output_matches 'has no outputs to check'
    done
done <<END
decode --type e5m2 --out f64
encode --type e2m1 --in bf16 --round src --random-bits 20
quantize --format mxfp6-e3m2 --in f32
quantize --format nvfp4 --in f16 --tensor-scale yes
dequantize --format mxint8 --block 5 --out bf16
dot --a mxfp4 --b bf16 --block 4 --length 9 --addend yes
dot --a e5m2 --length 2 --acc exact --out fixed70.32 --nan-flag yes --addend yes
END

# Sections of several widths share one memory, as the description says.
mxref gen --format mxfp4 --length 96 --count 2 --as memh >output
assert_output_matches '^// logic \[1623:0\] vectors\[0:9\];' '^// @ dequantize format=mxfp4 .* cases=2$' \
    '^//   output scale +1 x e8m0 .* at \[263:256\]' '^//   words 8 to 9'
[ "$(extract_memh_digits output | awk '{ print length * 4 }' | sort -u)" = 1624 ] || fail "the widths differ"

for form in memh c npy; do
    assert_status 0 mxref gen encode --type e4m3 --no-free --as $form -o "$form/"
    assert_status 0 mxref verify $form/encode-e4m3-bf16-ovf.$form --stored-outputs --json report.json
    assert_json report.json '.sections[0].keys | .in == "bf16" and .round == "rne" and .overflow == "ovf"' \
        '.counts.failed == 0' '.counts.free == 0'
    head -c 3000 $form/encode-e4m3-f32.$form >short
    assert_status 2 mxref verify short
    assert_output_matches '^mxref: short'
    LC_ALL=C sed 's/version=1/version=2/' $form/encode-e4m3-f32.$form >later
    assert_status 2 mxref verify later
    assert_output_matches 'needs a newer mxref'
done
assert_status 2 mxref gen encode --type e4m3 --as npy -o several.npy
assert_output_matches 'holds one section, and these keys select 6'
[ ! -e several.npy ] || fail "a file was left"

# No section's file replaces another's, and a key that is given is no part of a name.
mxref gen --format nvfp4 --count 1 --as npy -o sections/
[ "$(find sections -type f | wc -l)" = "$(mxref gen --format nvfp4 --count 1 | grep -c '^@')" ] ||
    fail "two sections share a file"
mxref gen dot --format mxfp4 --addend yes --count 1 --as npy -o sections/
ls sections/dot-nvfp4-96-addend-tensor-scale.npy sections/dot-mxfp4-96.npy

# The budget bounds the constant data, as a compiler lays it out, and little of it goes unused.
for budget in 8000 65536; do
    mxref gen --format mxfp4 --as c --budget $budget -o vectors.c
    assert_status 0 "${CC:-cc}" -std=c99 -pedantic -Wall -Wextra -Werror -ffreestanding -c vectors.c
    bytes=$(size vectors.o | awk 'NR == 2 { print $1 + $2 }')
    [ "$bytes" -le $budget ] || fail "$bytes bytes for a budget of $budget"
    [ "$bytes" -gt $((budget - 1500)) ] || fail "only $bytes bytes for a budget of $budget"
done
assert_status 2 mxref gen --as c --budget 1K
assert_output_matches 'too small: one case for each of [0-9]+ sections takes'
assert_status 2 mxref gen --as c --budget lots
assert_status 2 mxref gen --as memh --budget 64K
