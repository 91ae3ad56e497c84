EXTRA_DIST += suite/cuda/host.sh suite/cuda/conversions.sh suite/cuda/gpu.sh

.PHONY: check-gpu
if CUDA
SCRIPT_TESTS += suite/cuda/host.sh

check-gpu: mxref$(EXEEXT) $(cuda_plugins)
	$(SHELL) $(srcdir)/suite/cuda/gpu.sh .
else
check-gpu:
	@echo 'configure found no nvcc that can build the CUDA plug-ins' >&2; exit 2
endif
