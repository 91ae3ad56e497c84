CHECK_TESTS += suite/diagnose/accuracy suite/diagnose/key_search suite/diagnose/robustness
SCRIPT_TESTS += \
	suite/diagnose/injected_faults.sh \
	suite/diagnose/near_faults.sh \
	suite/diagnose/reported.sh \
	suite/diagnose/waivers.sh

check_PROGRAMS += suite/diagnose/faulty_unit
suite_diagnose_faulty_unit_SOURCES = suite/diagnose/faulty_unit.c $(example_shared)
# Flags of its own give it objects of its own: libtool compiles the same sources for a plug-in.
suite_diagnose_faulty_unit_CFLAGS = $(AM_CFLAGS)
suite_diagnose_faulty_unit_LDADD = -lm
EXTRA_DIST += suite/diagnose/sparse_dots.awk

.PHONY: check-diagnosis
check-diagnosis: suite/diagnose/accuracy$(EXEEXT) suite/diagnose/robustness$(EXEEXT)
	SEEDS=24 CK_DEFAULT_TIMEOUT=0 suite/diagnose/robustness$(EXEEXT)
	TRIALS=1000 CK_DEFAULT_TIMEOUT=0 suite/diagnose/accuracy$(EXEEXT)
