src_libcore_la_SOURCES += \
	src/tensor/compute/conversion.c \
	src/tensor/compute/conversion.h \
	src/tensor/compute/gemm.c \
	src/tensor/compute/gemm.h \
	src/tensor/compute/gemm_epilogue.c \
	src/tensor/compute/gemm_epilogue.h \
	src/tensor/compute/gemm_results.c \
	src/tensor/compute/gemm_tiles.c \
	src/tensor/compute/quantization_error.c \
	src/tensor/compute/quantization_error.h \
	src/tensor/compute/quantize.c \
	src/tensor/compute/quantize.h \
	src/tensor/compute/round_trip.c \
	src/tensor/compute/round_trip.h \
	src/tensor/compute/shared_amax.c \
	src/tensor/compute/shared_amax.h \
	src/tensor/compute/values.c \
	src/tensor/compute/values.h
