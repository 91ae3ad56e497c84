CHECK_TESTS += suite/localize/counts suite/localize/index_map
SCRIPT_TESTS += suite/localize/faulty_units.sh
EXTRA_DIST += suite/localize/expected_descriptions

check_LTLIBRARIES += suite/localize/faulty_units.la
suite_localize_faulty_units_la_SOURCES = suite/localize/faulty_dot.c suite/localize/faulty_units.c \
	suite/localize/faulty_units.h $(example_shared)
suite_localize_faulty_units_la_LDFLAGS = -module -avoid-version -rpath /nowhere
suite_localize_faulty_units_la_LIBADD = -lm

.PHONY: check-localization
check-localization: mxref$(EXEEXT) suite/localize/faulty_units.la
	@export ALL_UNITS=yes; $(call run_tests,localization,suite/localize/faulty_units.sh)
