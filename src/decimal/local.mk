src_libcore_la_SOURCES += \
	src/decimal/decimal.c \
	src/decimal/decimal.h \
	src/decimal/numeral.c \
	src/decimal/numeral.h
