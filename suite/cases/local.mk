CHECK_TESTS += suite/cases/reader
EXTRA_DIST += suite/cases/temporary_file.h
