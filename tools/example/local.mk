# The example shares no code with the library, and is built as a user would build a copy of it.
exampledir = $(docdir)/example
dist_example_DATA = \
	tools/example/api.c \
	tools/example/arithmetic.c \
	tools/example/arithmetic.h \
	tools/example/filter.c \
	tools/example/plugin.c \
	tools/example/section.c \
	tools/example/section.h

example_shared = tools/example/arithmetic.c tools/example/section.c
example_headers = tools/example/arithmetic.h tools/example/section.h src/include/mxref_plugin.h
example_build = $(AM_V_CCLD)$(CC) -std=c99 -pedantic -Wall -Wextra -I$(srcdir)/src/include \
	$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(example_shared:%=$(srcdir)/%)

example-filter: tools/example/filter.c $(example_shared) $(example_headers)
	$(example_build) -lm

example-plugin.so: tools/example/plugin.c $(example_shared) $(example_headers)
	$(example_build) -shared -fPIC -lm

noinst_DATA += example-filter example-plugin.so
CLEANFILES += example-filter example-plugin.so

.PHONY: demo
demo: mxref$(EXEEXT) example-filter
	./mxref run -- ./example-filter
