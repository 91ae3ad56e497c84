include_HEADERS = src/include/mxref.h src/include/mxref_plugin.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = src/mxref.pc

# The command and the tests link everything; libmxref exports the public API alone.
noinst_LTLIBRARIES += src/libcore.la
src_libcore_la_SOURCES =
src_libcore_la_LIBADD = $(MPFR_LIBS) $(JANSSON_LIBS)

lib_LTLIBRARIES = src/libmxref.la
src_libmxref_la_SOURCES =
src_libmxref_la_LIBADD = src/libcore.la
src_libmxref_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^mxref_'

# Each directory includes only those before it; `.ci/lint layers` reads this list.
include src/base/local.mk
include src/format/local.mk
include src/model/local.mk
include src/decimal/local.mk
include src/numeric/local.mk
include src/emu/local.mk
include src/engine/local.mk
include src/cases/local.mk
include src/checker/local.mk
include src/gen/local.mk
include src/container/local.mk
include src/export/local.mk
include src/result/local.mk
include src/harness/local.mk
include src/fault/local.mk
include src/coverage/local.mk
include src/localize/local.mk
include src/diagnose/local.mk
include src/identify/local.mk
include src/report/local.mk
include src/explain/local.mk
include src/tensor/layout/local.mk
include src/tensor/compute/local.mk
include src/tensor/diagnose/local.mk
include src/tensor/check/local.mk
include src/api/local.mk
