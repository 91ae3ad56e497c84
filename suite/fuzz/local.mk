SCRIPT_TESTS += suite/fuzz/replay.sh
EXTRA_DIST += suite/fuzz/command.c suite/fuzz/parsers.sh suite/fuzz/run.sh \
	$(wildcard $(srcdir)/suite/fuzz/found/*)

.PHONY: check-fuzz
check-fuzz: mxref$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/fuzz/run.sh
