src_libcore_la_SOURCES += \
	src/base/buffer.c \
	src/base/buffer.h \
	src/base/error.c \
	src/base/error.h \
	src/base/memory.c \
	src/base/memory.h \
	src/base/output.c \
	src/base/output.h \
	src/base/parallel.c \
	src/base/parallel.h \
	src/base/random.c \
	src/base/random.h \
	src/base/text.c \
	src/base/text.h
