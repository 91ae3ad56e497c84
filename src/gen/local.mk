src_libcore_la_SOURCES += \
	src/gen/blocks.c \
	src/gen/blocks.h \
	src/gen/dequantize.c \
	src/gen/dot_alignment.c \
	src/gen/dot_operands.c \
	src/gen/dot_product_range.c \
	src/gen/dot_random_codes.c \
	src/gen/dot_random_terms.c \
	src/gen/dot_specials.c \
	src/gen/dot_sum_range.c \
	src/gen/family.h \
	src/gen/gen.h \
	src/gen/one_field.c \
	src/gen/plan.c \
	src/gen/plan.h \
	src/gen/probes.c \
	src/gen/probes.h \
	src/gen/quantize_blocks.c \
	src/gen/quantize_elements.c \
	src/gen/quantize_scales.c \
	src/gen/scalars.c \
	src/gen/schedule.c \
	src/gen/source.c \
	src/gen/term_builder.c \
	src/gen/term_builder.h \
	src/gen/terms.c \
	src/gen/terms.h
