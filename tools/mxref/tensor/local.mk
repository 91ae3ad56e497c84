mxref_SOURCES += \
	tools/mxref/tensor/check.c \
	tools/mxref/tensor/convert.c \
	tools/mxref/tensor/error.c \
	tools/mxref/tensor/gemm.c \
	tools/mxref/tensor/gen.c \
	tools/mxref/tensor/gen.h \
	tools/mxref/tensor/gen_files.c \
	tools/mxref/tensor/gen_shapes.c \
	tools/mxref/tensor/list.c \
	tools/mxref/tensor/tensor.c \
	tools/mxref/tensor/tensor.h
