CHECK_TESTS += \
	suite/tensor/layouts \
	suite/tensor/prefilter

SCRIPT_TESTS += \
	suite/tensor/accounting.sh \
	suite/tensor/checkpoints.sh \
	suite/tensor/conventions.sh \
	suite/tensor/evidence.sh \
	suite/tensor/fusion.sh \
	suite/tensor/generated_operands.sh \
	suite/tensor/generated_shapes.sh \
	suite/tensor/gguf_models.sh \
	suite/tensor/kernels.sh \
	suite/tensor/limits.sh \
	suite/tensor/position_faults.sh \
	suite/tensor/refusals.sh \
	suite/tensor/resolution.sh \
	suite/tensor/samples.sh \
	suite/tensor/solved_faults.sh \
	suite/tensor/store.sh \
	suite/tensor/unapplied_scales.sh \
	suite/tensor/waivers.sh
EXTRA_DIST += suite/tensor/tensors.sh

EXTRA_DIST += suite/tensor/builders.sh suite/tensor/faulty_kernels.sh

check_PROGRAMS += suite/tensor/reference_kernel
suite_tensor_reference_kernel_LDADD = -lm
EXTRA_DIST += suite/tensor/all_generated_operands.sh

.PHONY: check-generated-operands
check-generated-operands: all suite/tensor/reference_kernel$(EXEEXT)
	$(call run_tests,generated-operands,suite/tensor/all_generated_operands.sh)
