src_libcore_la_SOURCES += \
	src/harness/child.c \
	src/harness/child.h \
	src/harness/filter.c \
	src/harness/harness.c \
	src/harness/harness.h \
	src/harness/logged_answers.c \
	src/harness/npy_answers.c \
	src/harness/plugin.c \
	src/harness/plugin_host.c \
	src/harness/plugin_host.h \
	src/harness/saved_answers.c \
	src/harness/supervisor.c \
	src/harness/supervisor.h
