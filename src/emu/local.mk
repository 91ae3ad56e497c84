src_libcore_la_SOURCES += \
	src/emu/accumulator.c \
	src/emu/blocks.c \
	src/emu/blocks.h \
	src/emu/dot.c \
	src/emu/emu.c \
	src/emu/emu.h \
	src/emu/kernels.h \
	src/emu/nvfp4.c \
	src/emu/nvfp4.h \
	src/emu/private.h \
	src/emu/row.h \
	src/emu/scalar.c \
	src/emu/scalar.h \
	src/emu/scale_rules.c \
	src/emu/scale_rules.h \
	src/emu/steps.h \
	src/emu/terms.c \
	src/emu/terms.h

vector_sources = \
	src/emu/vector/accumulator.c \
	src/emu/vector/accumulator.h \
	src/emu/vector/columns.c \
	src/emu/vector/columns.h \
	src/emu/vector/decoder.h \
	src/emu/vector/dequantize.c \
	src/emu/vector/dot.c \
	src/emu/vector/doubles.h \
	src/emu/vector/encode.c \
	src/emu/vector/encoder.h \
	src/emu/vector/exact_gemm.c \
	src/emu/vector/inputs.c \
	src/emu/vector/inputs.h \
	src/emu/vector/kernels.c \
	src/emu/vector/lanes.h \
	src/emu/vector/panels.c \
	src/emu/vector/panels.h \
	src/emu/vector/products.c \
	src/emu/vector/quantize.c \
	src/emu/vector/results.c \
	src/emu/vector/results.h \
	src/emu/vector/search.c \
	src/emu/vector/single_dot.c \
	src/emu/vector/vector.h

# One build of the vector kernels for each instruction set.
vector_builds = src/emu/libportable.la
src_emu_libportable_la_SOURCES = $(vector_sources)

if ARM_KERNELS
vector_builds += src/emu/libneon.la
src_emu_libneon_la_SOURCES = $(vector_sources)
src_emu_libneon_la_CFLAGS = $(AM_CFLAGS) -DMX_BUILD=neon -DMX_NEON
endif

if X86_KERNELS
avx2_flags = -mavx2 -mfma -mbmi2
avx512_flags = $(avx2_flags) -mavx512bw -mavx512dq -mavx512vl -DMX_AVX512
vector_builds += src/emu/libavx2.la src/emu/libavx512.la src/emu/libvnni.la
src_emu_libavx2_la_SOURCES = $(vector_sources)
src_emu_libavx2_la_CFLAGS = $(AM_CFLAGS) -DMX_BUILD=avx2 $(avx2_flags) -DMX_AVX2
src_emu_libavx512_la_SOURCES = $(vector_sources)
src_emu_libavx512_la_CFLAGS = $(AM_CFLAGS) -DMX_BUILD=avx512 $(avx512_flags)
src_emu_libvnni_la_SOURCES = $(vector_sources)
src_emu_libvnni_la_CFLAGS = $(AM_CFLAGS) -DMX_BUILD=avx512_vnni $(avx512_flags) -mavx512vnni -DMX_VNNI
endif

noinst_LTLIBRARIES += $(vector_builds)
src_libcore_la_LIBADD += $(vector_builds)
