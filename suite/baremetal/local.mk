SCRIPT_TESTS += suite/baremetal/log.sh
EXTRA_DIST += suite/baremetal/hosted.c suite/baremetal/qemu.sh

.PHONY: check-baremetal
check-baremetal: mxref$(EXEEXT)
	+$(call run_tests,baremetal,suite/baremetal/qemu.sh)
