# Built by `make check`, so that it keeps compiling, and run by `make bench`.
check_PROGRAMS += tools/bench/bench
tools_bench_bench_SOURCES = \
	tools/bench/bench.c \
	tools/bench/bench.h \
	tools/bench/machine.c \
	tools/bench/workload.c
tools_bench_bench_LDADD = src/libcore.la
EXTRA_DIST += tools/bench/package.py tools/bench/peers.py tools/bench/requirements.txt tools/bench/run.sh

.PHONY: bench
bench: tools/bench/bench$(EXEEXT) mxref$(EXEEXT)
	$(SHELL) $(srcdir)/tools/bench/run.sh $(BENCH_OPTIONS)

.PHONY: bench-python
bench-python: python-package
	python-environment/bin/python $(srcdir)/tools/bench/package.py

EXTRA_DIST += tools/bench/commands.sh
.PHONY: bench-commands
bench-commands: mxref$(EXEEXT) example-plugin.so
	bash $(srcdir)/tools/bench/commands.sh .
