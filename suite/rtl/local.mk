# A test named SCRIPT-SIMULATOR.sh is that script with $simulator set.
rtl_scripts = suite/rtl/quantizer suite/rtl/dot suite/rtl/addend_units suite/rtl/manual
EXTRA_DIST += $(rtl_scripts:=.sh) suite/rtl/fp8_dot8.sv suite/rtl/scoreboard.sh \
	suite/rtl/simulation.sh suite/rtl/synthesis.sh

simulator_tests = $(rtl_scripts:=-verilator.sh) $(rtl_scripts:=-icarus.sh)
CLEANFILES += $(simulator_tests)
$(simulator_tests):
	$(MKDIR_P) suite/rtl && name=$(@:.sh=) && \
	echo "simulator=$${name##*-}; . \"\$$SOURCE/$${name%-*}.sh\"" >$@

.PHONY: check-rtl
check-rtl: all suite/netlist/classify$(EXEEXT)
	+$(call run_tests,rtl,$(simulator_tests) suite/rtl/scoreboard.sh suite/rtl/synthesis.sh \
		suite/netlist/self_test.sh)
