src_libcore_la_SOURCES += \
	src/coverage/block_crosses.c \
	src/coverage/block_crosses.h \
	src/coverage/block_variants.h \
	src/coverage/dequantize_points.c \
	src/coverage/dot_class_marking.c \
	src/coverage/dot_crosses.h \
	src/coverage/dot_points.c \
	src/coverage/dot_term_marking.c \
	src/coverage/groups.c \
	src/coverage/groups.h \
	src/coverage/marking.c \
	src/coverage/mutation_score.c \
	src/coverage/mutation_score.h \
	src/coverage/points.c \
	src/coverage/points.h \
	src/coverage/quantize_block_points.c \
	src/coverage/quantize_element_points.c \
	src/coverage/run_coverage.c
