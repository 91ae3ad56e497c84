src_libcore_la_SOURCES += \
	src/cases/answers.c \
	src/cases/answers.h \
	src/cases/cases.c \
	src/cases/cases.h \
	src/cases/fields.c \
	src/cases/fields.h \
	src/cases/heading.c \
	src/cases/heading.h \
	src/cases/hex.h \
	src/cases/lines.c \
	src/cases/lines.h \
	src/cases/listed.c \
	src/cases/listed.h \
	src/cases/profile.c \
	src/cases/profile.h \
	src/cases/reader.c \
	src/cases/reader.h \
	src/cases/shard.c \
	src/cases/shard.h \
	src/cases/writer.c \
	src/cases/writer.h
