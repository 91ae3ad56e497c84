# Installed as source: they are built for the user's device, with the user's vectors.
baremetaldir = $(pkgdatadir)/baremetal
dist_baremetal_DATA = \
	tools/baremetal/mxref_runner.c \
	tools/baremetal/mxref_runner.h

baremetalexampledir = $(baremetaldir)/example
dist_baremetalexample_DATA = \
	tools/baremetal/example/Makefile \
	tools/baremetal/example/board.c \
	tools/baremetal/example/board.ld \
	tools/baremetal/example/unit.c
