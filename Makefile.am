ACLOCAL_AMFLAGS = -I .build-aux

AM_CPPFLAGS = -include src/config.h -I$(srcdir)/src -I$(srcdir)/src/include \
	$(MPFR_CFLAGS) $(JANSSON_CFLAGS)
AM_CFLAGS = -std=gnu23 -pthread -ffp-contract=off -fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla

bin_PROGRAMS =
dist_bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_DATA =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = tools/bootstrap $(wildcard $(srcdir)/tools/packages/*)

dist_doc_DATA = README.md NEWS LICENSE
manualdir = $(docdir)/docs
dist_manual_DATA = $(wildcard $(srcdir)/docs/*.md) docs/report.schema.json

include src/local.mk
include tools/mxref/local.mk
include tools/mxref/tensor/local.mk
include tools/example/local.mk
include tools/rtl/local.mk
include tools/baremetal/local.mk
include tools/adapters/local.mk
include tools/sweep/local.mk
include vectors/local.mk
include tools/python/local.mk
include tools/cuda/local.mk
include suite/local.mk
include tools/bench/local.mk
include tools/survey/local.mk
