SCRIPT_TESTS += \
	suite/cli/case_files.sh \
	suite/cli/children.sh \
	suite/cli/example.sh \
	suite/cli/gen.sh \
	suite/cli/help.sh \
	suite/cli/manual.sh \
	suite/cli/nvfp4.sh \
	suite/cli/nvfp4_samples.sh \
	suite/cli/range.sh \
	suite/cli/silicon.sh \
	suite/cli/stored_outputs.sh \
	suite/cli/unsupported_input.sh \
	suite/cli/vectors.sh \
	suite/cli/verdicts.sh

check_LTLIBRARIES += suite/cli/faulty_plugin.la
suite_cli_faulty_plugin_la_LDFLAGS = -module -avoid-version -rpath /nowhere

EXTRA_DIST += suite/support/cross.sh suite/cli/hosts.sh suite/cli/targets.sh suite/cli/threads.sh
.PHONY: check-hosts check-targets check-threads
check-hosts check-targets check-threads: check-%: mxref$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/cli/$*.sh
