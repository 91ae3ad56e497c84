# Builds the examples and checks them with mxref. Work in a copy of the directory above this one.
#
#   make [SIM=icarus]      all four units, on the bench
#   make memh [SIM=icarus] a self-checking bench, on $readmemh
#   make dpi               a scoreboard, on DPI-C, which Icarus lacks
SIM = verilator
RTL = ..
MXREF = mxref
# Options of `mxref run` for the units with an addend, such as --level full.
RUN_FLAGS =
MXREF_CFLAGS = $(shell pkg-config --cflags mxref)
MXREF_LIBS = $(shell pkg-config --libs mxref) -Wl,-rpath,$(shell pkg-config --variable=libdir mxref)

SOURCES = $(wildcard *.sv $(RTL)/*.sv $(RTL)/*.svh)
VERILATE = verilator --binary -j 0 -y $(RTL) --top-module $* --Mdir $*.build -o ../$@ $(VERILATOR_FLAGS)
start_verilator = $(RTL)/mxref-sim ./$<
start_icarus = $(RTL)/mxref-sim vvp -n ./$<

.PHONY: check quantizer dot mxfp8 nvfp4 memh dpi clean
.DELETE_ON_ERROR:

check: quantizer dot mxfp8 nvfp4

quantizer: mx_quantizer_bench.$(SIM)
	$(MXREF) run quantize -- $(start_$(SIM))

# Two sections in one run, so that the bench interleaves them.
dot: mxfp4_dot_bench.$(SIM)
	$(MXREF) gen dot --format mxfp4 --length 32 --acc exact --out f32 >dot.cases
	$(MXREF) gen dot --format mxfp4 --length 32 --acc exact --out bf16 >>dot.cases
	$(MXREF) run --cases dot.cases -- $(start_$(SIM))

mxfp8: mxfp8_dot_bench.$(SIM)
	$(MXREF) run dot $(RUN_FLAGS) -- $(start_$(SIM))

nvfp4: nvfp4_dot_bench.$(SIM)
	$(MXREF) run dot --format nvfp4 $(RUN_FLAGS) -- $(start_$(SIM))

memh: mx_quantizer_memh.$(SIM)
	$(MXREF) gen quantize --format mxfp4 --in f32 --count 800 --as memh -o vectors.memh
	$(if $(filter icarus,$(SIM)),vvp -n) ./$<

dpi: mxfp4_dot_scoreboard.dpi
	./$<

%.icarus: %.sv $(SOURCES)
	iverilog -g2012 -I $(RTL) -y $(RTL) -y . -Y .sv -o $@ $<

%.verilator: %.sv $(SOURCES)
	$(VERILATE) $<

# conda-forge's linker does not look in the system's directories for what libmxref needs.
%.dpi: %.sv $(SOURCES) $(RTL)/mxref_dpi.c
	$(VERILATE) $(RTL)/mxref_pkg.sv $< $(abspath $(RTL)/mxref_dpi.c) \
		$(MXREF_CFLAGS:%=-CFLAGS %) -LDFLAGS '$(MXREF_LIBS) -Wl,--allow-shlib-undefined'

clean:
	rm -rf *.build *.verilator *.icarus *.dpi dot.cases vectors.memh sim_build
