src_libcore_la_SOURCES += \
	src/identify/algorithm.c \
	src/identify/algorithm.h \
	src/identify/conversion.c \
	src/identify/dot.c \
	src/identify/dot_evaluator.c \
	src/identify/dot_evaluator.h \
	src/identify/dot_moves.c \
	src/identify/dot_search.c \
	src/identify/dot_search.h \
	src/identify/identify.c \
	src/identify/identify.h \
	src/identify/inference.h \
	src/identify/key_evaluator.c \
	src/identify/key_evaluator.h \
	src/identify/probes.c \
	src/identify/probes.h \
	src/identify/threshold.c \
	src/identify/threshold.h \
	src/identify/undetermined_keys.c
