CHECK_TESTS += \
	suite/emu/equals_model \
	suite/emu/precision_limits

suite_libsupport_la_SOURCES += \
	suite/emu/comparison.c \
	suite/emu/comparison.h \
	suite/emu/stimulus.c \
	suite/emu/stimulus.h

check_PROGRAMS += suite/emu/exhaustive
EXTRA_DIST += suite/emu/cross.c suite/emu/cross.sh

.PHONY: check-exhaustive check-cross
check-exhaustive: suite/emu/exhaustive$(EXEEXT)
	suite/emu/exhaustive$(EXEEXT)

CROSS = aarch64
check-cross: mxref$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/emu/cross.sh $(CROSS) $(AM_CFLAGS)

# It builds a second mxref, so it is no part of make check.
EXTRA_DIST += suite/format/int4.sh
.PHONY: check-int4
check-int4:
	+$(AM_TESTS_ENVIRONMENT) MAKE='$(MAKE)' CC='$(CC)' $(SHELL) $(srcdir)/suite/format/int4.sh
