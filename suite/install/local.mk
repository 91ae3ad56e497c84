SCRIPT_TESTS += suite/install/c99.sh
EXTRA_DIST += suite/install/git.sh suite/install/installed.sh suite/install/tarball.sh

.PHONY: check-install check-install-git
check-install: mxref$(EXEEXT) dist
	+$(call run_tests,install,suite/install/tarball.sh)

check-install-git: mxref$(EXEEXT)
	+$(call run_tests,install-git,suite/install/git.sh)
