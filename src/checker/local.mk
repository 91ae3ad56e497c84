src_libcore_la_SOURCES += \
	src/checker/blocks.c \
	src/checker/check_result.h \
	src/checker/checker.c \
	src/checker/checker.h \
	src/checker/codes.c \
	src/checker/context.h \
	src/checker/dots.c \
	src/checker/dots.h \
	src/checker/error_size.c \
	src/checker/error_size.h \
	src/checker/interval.c \
	src/checker/interval.h \
	src/checker/mismatch_text.c \
	src/checker/mismatch_text.h \
	src/checker/nvfp4.c \
	src/checker/nvfp4.h \
	src/checker/orders.c \
	src/checker/orders.h \
	src/checker/range.c \
	src/checker/range.h \
	src/checker/rules.c \
	src/checker/rules.h \
	src/checker/terms.c \
	src/checker/terms.h \
	src/checker/values.c
