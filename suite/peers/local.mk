# make check-peers compares mxref with other libraries, which it installs from PyPI unless
# PEERS_PYTHON names a Python that has them. MICROXCALING and TORCHAO name source checkouts.
PEER_TESTS = \
	suite/peers/mmasim.sh \
	suite/peers/gfloat.sh \
	suite/peers/torchao.sh \
	suite/peers/torchao_source.sh \
	suite/peers/compressed_tensors.sh \
	suite/peers/mlx.sh \
	suite/peers/gguf.sh \
	suite/peers/microxcaling.sh \
	suite/peers/ml_dtypes.sh \
	suite/python/torch.sh \
	suite/peers/tensor_files.sh \
	suite/peers/tensor_kernels.sh
EXTRA_DIST += $(PEER_TESTS) suite/peers/peers.sh suite/peers/tensor_files.py \
	suite/peers/tensor_kernels.py suite/peers/tensor_resolution.py

peers-environment/requirements.txt: tools/adapters/requirements.txt
	python3 -m venv peers-environment
	peers-environment/bin/pip install --quiet --requirement $<
	cp $< $@

.PHONY: check-peers
check-peers: mxref$(EXEEXT) src/libmxref.la
	test -n '$(PEERS_PYTHON)' || $(MAKE) $(AM_MAKEFLAGS) peers-environment/requirements.txt
	+$(call run_tests,peers,$(PEER_TESTS))
