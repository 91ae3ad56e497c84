# pip builds a wheel from pyproject.toml. This is the same package for make install, on PYTHONPATH.
EXTRA_DIST += tools/python/pyproject.toml tools/python/hatch_build.py

pythonpackagedir = $(pkgdatadir)/python/mxref
dist_pythonpackage_DATA = \
	tools/python/mxref/__init__.py \
	tools/python/mxref/__main__.py \
	tools/python/mxref/_arithmetic.py \
	tools/python/mxref/_arrays.py \
	tools/python/mxref/_filter.py \
	tools/python/mxref/_keys.py \
	tools/python/mxref/_library.py \
	tools/python/mxref/_memory.py \
	tools/python/mxref/_quantized.py \
	tools/python/mxref/_relay.py \
	tools/python/mxref/py.typed \
	tools/python/mxref/testing.py

install-data-hook:
	$(MKDIR_P) '$(DESTDIR)$(pythonpackagedir)/native'
	ln -sf '$(bindir)/mxref' '$(libdir)/libmxref.so' '$(DESTDIR)$(pythonpackagedir)/native'

uninstall-hook:
	rm -rf '$(DESTDIR)$(pythonpackagedir)/native' '$(DESTDIR)$(pythonpackagedir)/__pycache__'
