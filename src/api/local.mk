src_libcore_la_SOURCES += \
	src/api/check.c \
	src/api/operation.h \
	src/api/operations.c \
	src/api/version.c
