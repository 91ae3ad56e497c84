src_libcore_la_SOURCES += \
	src/diagnose/alternatives.c \
	src/diagnose/alternatives.h \
	src/diagnose/evidence.c \
	src/diagnose/evidence.h
