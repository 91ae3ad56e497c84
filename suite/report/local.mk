CHECK_TESTS += \
	suite/report/documents \
	suite/report/escape

SCRIPT_TESTS += \
	suite/report/formats.sh \
	suite/report/overwrites.sh \
	suite/report/partial.sh \
	suite/report/shards.sh \
	suite/report/stale.sh \
	suite/report/write_errors.sh

EXTRA_DIST += \
	suite/report/page.sh \
	suite/report/sweep.sh \
	suite/report/version-1.json

# These need the packages of tools/packages/reports; check-slurm, a Slurm cluster.
.PHONY: check-reports check-slurm
check-reports: mxref$(EXEEXT) example-plugin.so
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/report/page.sh
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/report/sweep.sh parallel --count 20000000

check-slurm: mxref$(EXEEXT) example-plugin.so
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/report/sweep.sh slurm --every-f32
