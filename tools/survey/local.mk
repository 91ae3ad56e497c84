# make survey tests each library and rewrites the tables of docs/survey.md. It installs the libraries
# from PyPI unless SURVEY_PYTHON names a Python that has them. The page says what else it can use.
dist_adapters_DATA += \
	tools/adapters/compressed_tensors_adapter.py \
	tools/adapters/fixed_rules.py \
	tools/adapters/ggml_adapter.py \
	tools/adapters/mlx_adapter.py \
	tools/adapters/onnx_adapter.py \
	tools/adapters/packing.py
EXTRA_DIST += \
	tools/survey/direct_calls.py \
	tools/survey/fork_server.py \
	tools/survey/libraries.py \
	tools/survey/page.py \
	tools/survey/report.py \
	tools/survey/requirements.txt \
	tools/survey/survey.py

survey-environment/requirements.txt: tools/survey/requirements.txt tools/adapters/requirements.txt
	python3 -m venv survey-environment
	survey-environment/bin/pip install --quiet --requirement $<
	cp $< $@

survey_options = --ggml '$(GGML)' --microxcaling '$(MICROXCALING)' --torchao '$(TORCHAO)'
survey_programs = mxref$(EXEEXT)
if CUDA
survey_options += --cuda cuda-host.so --nvcc '$(NVCC)'
survey_programs += cuda-host.so
endif

.PHONY: survey
survey: $(survey_programs)
	test -n '$(SURVEY_PYTHON)' || $(MAKE) $(AM_MAKEFLAGS) survey-environment/requirements.txt
	python='$(SURVEY_PYTHON)'; "$${python:-survey-environment/bin/python}" -B \
		$(srcdir)/tools/survey/survey.py --mxref ./mxref --logs survey-logs $(survey_options) \
		$(srcdir)/docs/survey.md
