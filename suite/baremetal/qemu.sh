# shellcheck shell=sh source=support/shell.sh
# The example passes on a Cortex-M0 with 64 KB of vectors, and fails with each injected fault.
. "$SOURCE/suite/support/shell.sh"
unset MAKEFLAGS MAKELEVEL
cp -R "$SOURCE/tools/baremetal" .
chmod -R u+w baremetal
cd baremetal/example

# It links with no library at all, so it has no heap, floating point or division.
assert_status 0 make -s
assert_output_matches '^PASS: [0-9]{3,} checked .* 6 sections, 0 skipped'
bytes=$(wc -c <image.elf)
grep -q Booting serial.log || fail "the log has no banner"
[ "$bytes" -gt 64000 ] || fail "the image has only $bytes bytes"
assert_status 0 make -s VECTORS='quantize --format mxint8 --budget 20K'
assert_output_matches '3 sections, 1 skipped'

cp unit.c original.c
# assert_fault_fails ORIGINAL FAULTY STATUS
assert_fault_fails() {
    cp original.c unit.c
    replace_once unit.c "$1" "$2"
    assert_status 2 make -s
    assert_status "$3" mxref verify mxref_vectors.h --log serial.log --json report.json
}
assert_fault_fails '- 1 + odd)' '+ 0 * odd)' 1
assert_sole_fault report.json 'ties-away'
assert_fault_fails 'widening_shift) > max_exponent)' 'widening_shift) > max_exponent && lane != 19)' 1
assert_sole_fault report.json 'maximum-skips-lane lanes=19'
assert_fault_fails '        exponent++;' '        significand = 0;' 1
assert_sole_fault report.json 'inputs-flushed'
assert_fault_fails 'int scale = ' 'if (max_exponent == 0xff) __builtin_trap(); int scale = ' 2
assert_output_matches "the log stops after [0-9]+ answers"

# The runner alone needs nothing on RISC-V either.
assert_status 0 clang --target=riscv32-none-elf -march=rv32imc -std=c99 -pedantic -Wall -Wextra -Werror -Os \
    -ffreestanding -I. -c ../mxref_runner.c
nm -u mxref_runner.o | awk '{ print $2 }' | xargs >output
assert_output_matches '^mxref_answer_case mxref_begin_section mxref_putchar$'
