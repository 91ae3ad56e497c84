src_libcore_la_SOURCES += \
	src/engine/engine.c \
	src/engine/engine.h \
	src/engine/rows.c
