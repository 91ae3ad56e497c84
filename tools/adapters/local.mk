adaptersdir = $(pkgdatadir)/adapters
dist_adapters_DATA = \
	tools/adapters/casefile.py \
	tools/adapters/dtypes.py \
	tools/adapters/gfloat_adapter.py \
	tools/adapters/gguf_adapter.py \
	tools/adapters/microxcaling_adapter.py \
	tools/adapters/ml_dtypes_adapter.py \
	tools/adapters/mmasim_adapter.py \
	tools/adapters/requirements.txt \
	tools/adapters/tensor_scales.py \
	tools/adapters/tensors.py \
	tools/adapters/torchao_adapter.py
