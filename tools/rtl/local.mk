# Installed as source: they are compiled by the user's simulator.
rtldir = $(pkgdatadir)/rtl
dist_rtl_SCRIPTS = tools/rtl/mxref-sim
dist_rtl_DATA = \
	tools/rtl/mxref_answers.svh \
	tools/rtl/mxref_bench.sv \
	tools/rtl/mxref_cases.svh \
	tools/rtl/mxref_dpi.c \
	tools/rtl/mxref_fixed_bench.sv \
	tools/rtl/mxref_isolation.svh \
	tools/rtl/mxref_keys.svh \
	tools/rtl/mxref_pkg.sv

rtlexampledir = $(rtldir)/example
dist_rtlexample_DATA = \
	tools/rtl/example/Makefile \
	tools/rtl/example/aligned_sum.sv \
	tools/rtl/example/block_accumulator.sv \
	tools/rtl/example/fp8_multiplier.sv \
	tools/rtl/example/mx_quantizer.sv \
	tools/rtl/example/mx_quantizer_bench.sv \
	tools/rtl/example/mx_quantizer_memh.sv \
	tools/rtl/example/mxfp4_dot.sv \
	tools/rtl/example/mxfp4_dot_bench.sv \
	tools/rtl/example/mxfp4_dot_cocotb.py \
	tools/rtl/example/mxfp4_dot_scoreboard.sv \
	tools/rtl/example/mxfp8_dot.sv \
	tools/rtl/example/mxfp8_dot_bench.sv \
	tools/rtl/example/nvfp4_dot.sv \
	tools/rtl/example/nvfp4_dot_bench.sv
