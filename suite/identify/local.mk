SCRIPT_TESTS += \
	suite/identify/identify.sh \
	suite/identify/identify_conversions.sh \
	suite/identify/identify_conversions_random.sh \
	suite/identify/identify_random.sh
EXTRA_DIST += suite/identify/identify_draw.sh

.PHONY: check-identify
check-identify: mxref$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) SETS=200 $(SHELL) $(srcdir)/suite/identify/identify_random.sh

.PHONY: check-identify-conversions
check-identify-conversions: mxref$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) SETS=300 $(SHELL) $(srcdir)/suite/identify/identify_conversions_random.sh
