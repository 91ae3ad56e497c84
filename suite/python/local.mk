python_tests = suite/python/package.sh suite/python/cocotb.sh
EXTRA_DIST += $(python_tests) \
	suite/python/python.sh \
	suite/python/requirements.txt \
	suite/python/test_arithmetic.py \
	suite/python/test_npy.py \
	suite/python/test_testing.py \
	suite/python/test_torch.py \
	suite/python/torch.sh

python-environment/requirements.txt: suite/python/requirements.txt
	python3 -m venv python-environment
	python-environment/bin/pip install --quiet --requirement $<
	cp $< $@

.PHONY: python-package check-python
python-package: mxref$(EXEEXT) src/libmxref.la python-environment/requirements.txt
	MXREF_BUILD='$(abs_builddir)' python-environment/bin/pip install --quiet --no-deps \
		--no-build-isolation --force-reinstall '$(abs_srcdir)/tools/python'

check-python: python-package
	+$(call run_tests,python,$(python_tests))
