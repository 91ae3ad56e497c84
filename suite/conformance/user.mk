# make check IUT='command' and make check PLUGIN=lib.so test that implementation in place of mxref
# itself, with one test for each operation and format. PROFILE gives them keys, OPTIONS other
# options of mxref run, and OPERATIONS, FORMATS and TYPES replace the lists.
get_user_value = $(if $(filter command line,$(origin $1)),$($1))

ifneq ($(value IUT)$(PLUGIN),)
OPERATIONS = decode encode quantize dequantize dot
FORMATS = mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4 mxint8
TYPES = e4m3 e5m2 e2m3 e3m2 e2m1 int8
# The default run's pairs of different formats, of which FORMATS must have both.
default_pairs = mxfp8-e4m3+mxfp8-e5m2 mxfp8-e5m2+mxint8 mxint8+mxfp6-e3m2 mxfp6-e3m2+mxfp6-e2m3 \
	mxfp6-e2m3+mxfp4 mxfp4+mxfp8-e4m3
format_pairs = $(filter $(FORMATS:=+%),$(filter $(addprefix %+,$(FORMATS)),$(default_pairs)))
conformance_names = $(filter $(OPERATIONS:=-%),$(TYPES:%=decode-%) decode-e8m0 \
	$(TYPES:%=encode-%) $(FORMATS:%=quantize-%) $(FORMATS:%=dequantize-%) $(FORMATS:%=dot-%) \
	$(format_pairs:%=dot-%))

TESTS = $(conformance_names:%=conformance/%.iut) conformance/anything.iut
check_PROGRAMS =
check_LTLIBRARIES =
AM_MAKEFLAGS += check_PROGRAMS= check_LTLIBRARIES=
export VERBOSE = yes
export MXREF_IUT := $(value IUT)

$(TESTS):
	@$(MKDIR_P) conformance && touch $@

conformance/anything.log: $(conformance_names:%=conformance/%.log)
export MXREF_RESULTS := $(conformance_names:%=conformance/%.trs)

# Only the names that the user gave: the implementation may skip those of the default lists.
export MXREF_OPERATIONS := $(call get_user_value,OPERATIONS)
export MXREF_FORMATS := $(call get_user_value,FORMATS)
export MXREF_TYPES := $(call get_user_value,TYPES)

.PHONY: prepare-conformance
check-TESTS: prepare-conformance
prepare-conformance:
	@$(AM_TESTS_ENVIRONMENT) $(SHELL) $(srcdir)/suite/conformance/prepare.sh \
		'$(TEST_SUITE_LOG)' $(words $(conformance_names))
else ifneq ($(strip $(foreach list,OPERATIONS FORMATS TYPES,$(call get_user_value,$(list)))),)
$(error OPERATIONS, FORMATS and TYPES select tests for IUT or PLUGIN, and both of those are empty)
endif
