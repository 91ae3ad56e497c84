src_libcore_la_SOURCES += \
	src/tensor/layout/array_declaration.c \
	src/tensor/layout/conventions.c \
	src/tensor/layout/conventions.h \
	src/tensor/layout/description.c \
	src/tensor/layout/description.h \
	src/tensor/layout/fusion.c \
	src/tensor/layout/fusion.h \
	src/tensor/layout/gguf_model.c \
	src/tensor/layout/gguf_model.h \
	src/tensor/layout/inference.c \
	src/tensor/layout/input.c \
	src/tensor/layout/input.h \
	src/tensor/layout/metadata.c \
	src/tensor/layout/metadata.h \
	src/tensor/layout/packing.c \
	src/tensor/layout/packing.h \
	src/tensor/layout/plane.c \
	src/tensor/layout/plane.h \
	src/tensor/layout/tensor.c \
	src/tensor/layout/tensor.h \
	src/tensor/layout/unapplied_scales.c \
	src/tensor/layout/unapplied_scales.h \
	src/tensor/layout/walk.c \
	src/tensor/layout/walk.h \
	src/tensor/layout/writer.c \
	src/tensor/layout/writer.h
