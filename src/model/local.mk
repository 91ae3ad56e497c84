src_libcore_la_SOURCES += \
	src/model/accumulator.c \
	src/model/accumulator.h \
	src/model/block.h \
	src/model/dequantize.c \
	src/model/dot.c \
	src/model/dot.h \
	src/model/epilogue.c \
	src/model/epilogue.h \
	src/model/fixed.c \
	src/model/fixed.h \
	src/model/model.c \
	src/model/model.h \
	src/model/number.c \
	src/model/number.h \
	src/model/nvfp4.c \
	src/model/nvfp4.h \
	src/model/quantize.c \
	src/model/scalar.c \
	src/model/scalar.h \
	src/model/scale_rules.c \
	src/model/scale_rules.h \
	src/model/terms.c \
	src/model/terms.h \
	src/model/trace.c \
	src/model/trace.h
