src_libcore_la_SOURCES += \
	src/result/cause.c \
	src/result/cause.h \
	src/result/localization.c \
	src/result/localization.h \
	src/result/merge.c \
	src/result/merge.h \
	src/result/result.c \
	src/result/result.h
