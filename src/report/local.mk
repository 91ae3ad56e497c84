src_libcore_la_SOURCES += \
	src/report/description.c \
	src/report/description.h \
	src/report/document.c \
	src/report/document.h \
	src/report/escape.c \
	src/report/escape.h \
	src/report/failure.c \
	src/report/file_class.c \
	src/report/file_class.h \
	src/report/html.c \
	src/report/inferred_keys.c \
	src/report/inferred_keys.h \
	src/report/json.c \
	src/report/json_reader.c \
	src/report/junit.c \
	src/report/plots.c \
	src/report/private.h \
	src/report/report.css \
	src/report/report.h \
	src/report/reproduce.c \
	src/report/shards.c \
	src/report/shards.h \
	src/report/summary_text.c \
	src/report/terminal.c
