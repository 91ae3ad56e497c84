SCRIPT_TESTS += suite/coverage/coverage.sh
CHECK_TESTS += suite/coverage/dot_crosses

check_PROGRAMS += suite/coverage/gaussian
suite_coverage_gaussian_LDADD = src/libcore.la
EXTRA_DIST += \
	suite/coverage/equivalent_mutants \
	suite/coverage/mutate.awk \
	suite/coverage/mutation.sh \
	suite/coverage/strength.sh \
	suite/support/example.sh

# docs/diagnosis.md gives what these print.
.PHONY: check-strength check-mutation
check-mutation: suite/coverage/gaussian$(EXEEXT)
check-strength check-mutation: check-%: mxref$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/coverage/$*.sh
