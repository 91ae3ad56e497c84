src_libcore_la_SOURCES += \
	src/numeric/float.h \
	src/numeric/int128.h \
	src/numeric/magnitude.h \
	src/numeric/sum.c \
	src/numeric/sum.h
