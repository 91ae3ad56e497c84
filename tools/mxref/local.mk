bin_PROGRAMS += mxref
mxref_LDADD = src/libcore.la
mxref_SOURCES = \
	tools/mxref/case_location.c \
	tools/mxref/cli.h \
	tools/mxref/coverage.c \
	tools/mxref/eval.c \
	tools/mxref/explain.c \
	tools/mxref/formats.c \
	tools/mxref/gen.c \
	tools/mxref/identify.c \
	tools/mxref/inputs.c \
	tools/mxref/main.c \
	tools/mxref/merge.c \
	tools/mxref/options.c \
	tools/mxref/outputs.c \
	tools/mxref/progress_bar.c \
	tools/mxref/reports.c \
	tools/mxref/run.c \
	tools/mxref/verdict.c \
	tools/mxref/verify.c

# The man page comes from running the command, which a cross build cannot do.
if !CROSS_COMPILING
man1_MANS = mxref.1
endif
mxref.1: tools/mxref/man.sh mxref$(EXEEXT)
	$(AM_V_GEN)$(SHELL) $< ./mxref >$@.part && mv $@.part $@

completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/mxref
completion/mxref: tools/mxref/completion.bash
	$(AM_V_GEN)$(MKDIR_P) completion && cp $< $@

CLEANFILES += mxref.1 completion/mxref
EXTRA_DIST += tools/mxref/man.sh tools/mxref/completion.bash
