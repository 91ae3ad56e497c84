EXTRA_PROGRAMS = suite/netlist/classify
suite_netlist_classify_SOURCES = \
	suite/netlist/abc.c \
	suite/netlist/abc.h \
	suite/netlist/aig.c \
	suite/netlist/aig.h \
	suite/netlist/classify.c \
	suite/netlist/fatal.h \
	suite/netlist/local_search.c \
	suite/netlist/local_search.h \
	suite/netlist/locality.c \
	suite/netlist/locality.h \
	suite/netlist/miter.c \
	suite/netlist/miter.h \
	suite/netlist/unit.c \
	suite/netlist/unit.h
suite_netlist_classify_LDADD = src/libcore.la
CLEANFILES += suite/netlist/classify$(EXEEXT)

netlist_units = mx_quantizer mxfp4_dot mxfp8_dot nvfp4_dot
netlist_sources = \
	suite/netlist/mx_quantizer_wrapper.sv \
	suite/netlist/mxfp4_dot_wrapper.sv \
	suite/netlist/mxfp8_dot_wrapper.sv \
	suite/netlist/nvfp4_dot_wrapper.sv \
	suite/netlist/synthesize.sh \
	suite/netlist/transparent_register.v
EXTRA_DIST += $(netlist_sources) suite/netlist/planted_wrapper.sv suite/netlist/report.sh \
	suite/netlist/self_test.sh

# docs/diagnosis.md has the method. COUNT is per unit. A netlist is kept until its sources change.
SEED = 1
COUNT = 500
SOLVER_SECONDS = 3
netlist_directory = netlist-mutation/seed-$(SEED)-count-$(COUNT)
netlist_results = $(netlist_units:%=$(netlist_directory)/%/classes)

$(netlist_units:%=$(netlist_directory)/%/netlist.aig): $(netlist_sources) $(dist_rtlexample_DATA)
	$(MKDIR_P) $(@D) && cd $(@D) && $(AM_TESTS_ENVIRONMENT) \
	$(SHELL) $(abs_srcdir)/suite/netlist/synthesize.sh $${PWD##*/} $(COUNT) $(SEED)

.PHONY: check-netlist-mutation clean-netlist-mutation $(netlist_results)
$(netlist_results): $(netlist_directory)/%/classes: $(netlist_directory)/%/netlist.aig \
		suite/netlist/classify$(EXEEXT)
	cd $(@D) && rm -f hole-*.cases && \
	$(abs_builddir)/suite/netlist/classify $(COUNT) $(SOLVER_SECONDS) 0 >classes

check-netlist-mutation: $(netlist_results)
	cd $(netlist_directory) && $(SHELL) $(abs_srcdir)/suite/netlist/report.sh $(netlist_units)

mostlyclean-local: clean-netlist-mutation
clean-netlist-mutation:
	rm -rf netlist-mutation
