# Builds the example for a Cortex-M0, runs it under qemu and verifies its log. Work in a copy of the
# directory above this one.
MXREF = mxref
VECTORS = quantize --in bf16 --budget 64K
CROSS_CC = clang --target=thumbv6m-none-eabi -fuse-ld=lld -Wl,--entry=0
CROSS_FLAGS = -std=c99 -pedantic -Wall -Wextra -Os -mcpu=cortex-m0 -ffreestanding -nostdlib
QEMU = qemu-system-arm -machine microbit -no-reboot -display none -monitor none

.PHONY: check clean FORCE
.DELETE_ON_ERROR:

check: image.elf
	timeout 60 $(QEMU) -serial file:serial.log -kernel image.elf
	$(MXREF) verify mxref_vectors.h --log serial.log

image.elf: ../mxref_runner.c unit.c board.c board.ld ../mxref_runner.h mxref_vectors.h
	$(CROSS_CC) $(CROSS_FLAGS) -I. -I.. -T board.ld -o $@ $(filter %.c,$^)

# Made every time, since VECTORS may have changed.
mxref_vectors.h: FORCE
	$(MXREF) gen $(VECTORS) --as c --inputs-only -o $@

clean:
	rm -f image.elf mxref_vectors.h serial.log
