src_libcore_la_SOURCES += \
	src/container/array.c \
	src/container/array.h \
	src/container/array_table.c \
	src/container/array_table.h \
	src/container/checkpoint.c \
	src/container/checkpoint.h \
	src/container/file_formats.h \
	src/container/gguf.c \
	src/container/json_members.c \
	src/container/json_members.h \
	src/container/npy.c \
	src/container/npy.h \
	src/container/npy_header.c \
	src/container/safetensors.c
