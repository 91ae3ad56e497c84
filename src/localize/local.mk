src_libcore_la_SOURCES += \
	src/localize/index_map.c \
	src/localize/index_map.h \
	src/localize/index_map_fit.c
