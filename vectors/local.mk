vectorsdir = $(pkgdatadir)/vectors
EXTRA_DIST += vectors/make.sh vectors/SHA256SUMS

# `make vectors` rewrites the committed files; suite/cli/vectors.sh proves that it changes nothing.
.PHONY: vectors
vectors: mxref$(EXEEXT)
	rm -f $(srcdir)/vectors/*.cases
	$(SHELL) $(srcdir)/vectors/make.sh ./mxref $(srcdir)/vectors

# The files' names come from the generator, so these rules find them rather than list them.
dist-hook:
	cp -p $(srcdir)/vectors/*.cases $(distdir)/vectors/

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(vectorsdir)"
	$(INSTALL_DATA) $(srcdir)/vectors/*.cases $(srcdir)/vectors/SHA256SUMS "$(DESTDIR)$(vectorsdir)"

uninstall-local:
	for file in $(srcdir)/vectors/*.cases SHA256SUMS; do \
		rm -f "$(DESTDIR)$(vectorsdir)/$$(basename "$$file")"; \
	done
