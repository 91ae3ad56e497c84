# A Check program is one file that defines add_tests. A script sources support/shell.sh.
CHECK_TESTS =
SCRIPT_TESTS =

check_LTLIBRARIES += suite/libsupport.la
suite_libsupport_la_SOURCES = suite/support/support.c suite/support/support.h \
	suite/support/diagnosed.c suite/support/diagnosed.h suite/support/generated.c suite/support/generated.h
AM_CPPFLAGS += -I$(srcdir)/suite $(CHECK_CFLAGS)
LDADD = suite/libsupport.la src/libcore.la $(CHECK_LIBS) -lm

# $(call run_tests,NAME,SCRIPTS) runs tests that are no part of make check, and writes NAME.log.
run_tests = trap 'rm -f $(2:.sh=.trs)' EXIT; $(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS='$(2)' \
	TEST_SUITE_LOG=$(1).log check_PROGRAMS= check_LTLIBRARIES= VERBOSE=yes

include suite/model/local.mk
include suite/emu/local.mk
include suite/api/local.mk
include suite/python/local.mk
include suite/cuda/local.mk
include suite/base/local.mk
include suite/format/local.mk
include suite/cases/local.mk
include suite/export/local.mk
include suite/harness/local.mk
include suite/rtl/local.mk
include suite/netlist/local.mk
include suite/baremetal/local.mk
include suite/checker/local.mk
include suite/result/local.mk
include suite/tensor/local.mk
include suite/gen/local.mk
include suite/coverage/local.mk
include suite/localize/local.mk
include suite/diagnose/local.mk
include suite/identify/local.mk
include suite/cli/local.mk
include suite/explain/local.mk
include suite/install/local.mk
include suite/report/local.mk
include suite/peers/local.mk
include suite/fuzz/local.mk

check_PROGRAMS += $(CHECK_TESTS)
EXTRA_DIST += $(SCRIPT_TESTS) suite/support/shell.sh

TEST_EXTENSIONS = .sh .iut
SH_LOG_COMPILER = $(SHELL)
AM_TESTS_ENVIRONMENT = export SOURCE='$(abs_srcdir)' BUILD='$(abs_builddir)';
TESTS = $(CHECK_TESTS) $(SCRIPT_TESTS)
IUT_LOG_COMPILER = $(SHELL) $(srcdir)/suite/conformance/driver.sh

# Automake cannot read GNU make's conditionals, so it passes this line through.
-include $(srcdir)/suite/conformance/user.mk
EXTRA_DIST += suite/conformance/user.mk suite/conformance/driver.sh suite/conformance/prepare.sh
