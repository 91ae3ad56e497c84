src_libcore_la_SOURCES += \
	src/explain/conversion.c \
	src/explain/dot.c \
	src/explain/explanation.c \
	src/explain/explanation.h \
	src/explain/print.c \
	src/explain/print.h \
	src/explain/rounding.c \
	src/explain/scale.c \
	src/explain/table.c \
	src/explain/table.h \
	src/explain/trace_printer.c \
	src/explain/trace_printer.h \
	src/explain/value_parser.c \
	src/explain/value_parser.h
