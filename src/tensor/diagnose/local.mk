src_libcore_la_SOURCES += \
	src/tensor/diagnose/gemm_factor.c \
	src/tensor/diagnose/gemm_fault_text.c \
	src/tensor/diagnose/gemm_listed_faults.c \
	src/tensor/diagnose/gemm_match.c \
	src/tensor/diagnose/gemm_model.c \
	src/tensor/diagnose/gemm_model.h \
	src/tensor/diagnose/gemm_search.c \
	src/tensor/diagnose/gemm_search.h \
	src/tensor/diagnose/gemm_solved_indices.c \
	src/tensor/diagnose/gemm_solved_tables.c \
	src/tensor/diagnose/layout_variant.c \
	src/tensor/diagnose/layout_variant.h \
	src/tensor/diagnose/least_squares.c \
	src/tensor/diagnose/least_squares.h \
	src/tensor/diagnose/quantize_indexing.c \
	src/tensor/diagnose/quantize_plane.c \
	src/tensor/diagnose/quantize_plane.h \
	src/tensor/diagnose/quantize_window.c \
	src/tensor/diagnose/quantize_window.h \
	src/tensor/diagnose/row_cache.c \
	src/tensor/diagnose/row_cache.h \
	src/tensor/diagnose/scale_layout.c \
	src/tensor/diagnose/scale_layout.h \
	src/tensor/diagnose/solution.h
