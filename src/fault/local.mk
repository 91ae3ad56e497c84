src_libcore_la_SOURCES += \
	src/fault/alignment_faults.c \
	src/fault/decoding_faults.c \
	src/fault/dot_faults.c \
	src/fault/factor_faults.c \
	src/fault/fault.c \
	src/fault/fault.h \
	src/fault/injector.c \
	src/fault/injector.h \
	src/fault/injector_state.h \
	src/fault/mutant.c \
	src/fault/mutant.h \
	src/fault/mutant_text.c \
	src/fault/pipeline_faults.c \
	src/fault/range_faults.c \
	src/fault/rounding_faults.c \
	src/fault/scale_faults.c \
	src/fault/special_term_faults.c \
	src/fault/stages.c \
	src/fault/stages.h \
	src/fault/widening.c \
	src/fault/widening.h \
	src/fault/wiring_faults.c
