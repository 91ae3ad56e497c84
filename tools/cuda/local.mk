cuda_headers = \
	tools/cuda/answers.h \
	tools/cuda/conversions.cuh \
	tools/cuda/gpu.cuh \
	tools/cuda/instructions.cuh \
	tools/cuda/keys.cuh
cuda_plugins = cuda-host.so cuda-device.so cuda-mma.so cuda-wgmma.so cuda-mxf4.so
cuda_objects = cuda-host.o cuda-device.o cuda-dots.o
EXTRA_DIST += $(cuda_headers) tools/cuda/entry.c tools/cuda/host.cu tools/cuda/device.cu \
	tools/cuda/dots.cu
CLEANFILES += $(cuda_plugins) $(cuda_objects)

if CUDA
cudadir = $(pkglibdir)
cuda_DATA = $(cuda_plugins)

nvcc_command = $(NVCC) -O2 -Xcompiler -fPIC -I$(srcdir)/src/include $(NVCCFLAGS) -o $@
cuda_link = $(AM_V_CCLD)$(nvcc_command) -shared --no-device-link -DANSWER=answer_$(@:cuda-%.so=%) \
	$(srcdir)/tools/cuda/entry.c

$(cuda_objects): $(cuda_headers) src/include/mxref_plugin.h
$(cuda_plugins): tools/cuda/entry.c

cuda-host.o: tools/cuda/host.cu
	$(AM_V_CC)$(nvcc_command) -x c++ -c $(srcdir)/tools/cuda/host.cu
cuda-device.o: tools/cuda/device.cu
	$(AM_V_CC)$(nvcc_command) $(CUDA_TARGETS) -c $(srcdir)/tools/cuda/device.cu
cuda-dots.o: tools/cuda/dots.cu
	$(AM_V_CC)$(nvcc_command) $(CUDA_TARGETS) -c $(srcdir)/tools/cuda/dots.cu

cuda-host.so: cuda-host.o
	$(cuda_link) --cudart none cuda-host.o
cuda-device.so: cuda-device.o
	$(cuda_link) cuda-device.o
cuda-mma.so cuda-wgmma.so cuda-mxf4.so: cuda-dots.o
	$(cuda_link) cuda-dots.o
endif
