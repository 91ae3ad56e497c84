src_libcore_la_SOURCES += \
	src/format/batch.c \
	src/format/batch.h \
	src/format/codes.c \
	src/format/codes.h \
	src/format/consistency.c \
	src/format/consistency.h \
	src/format/gemm.h \
	src/format/key_table.c \
	src/format/key_text.c \
	src/format/key_text.h \
	src/format/key_values.h \
	src/format/keys.c \
	src/format/keys.h \
	src/format/nvfp4.h \
	src/format/operations.c \
	src/format/operations.h \
	src/format/ports.c \
	src/format/ports.h \
	src/format/presets.c \
	src/format/presets.h \
	src/format/section.c \
	src/format/section.h \
	src/format/selection.c \
	src/format/selection.h \
	src/format/types.c \
	src/format/types.h
