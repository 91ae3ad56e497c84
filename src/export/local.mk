src_libcore_la_SOURCES += \
	src/export/c_file.c \
	src/export/case_file.c \
	src/export/case_file.h \
	src/export/import.c \
	src/export/import.h \
	src/export/memh_file.c \
	src/export/npy_file.c \
	src/export/npy_import.c \
	src/export/npy_record.c \
	src/export/npy_record.h \
	src/export/text.c \
	src/export/text.h \
	src/export/text_import.c \
	src/export/vectors.c \
	src/export/vectors.h
