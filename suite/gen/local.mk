CHECK_TESTS += \
	suite/gen/presets \
	suite/gen/smoke
SCRIPT_TESTS += suite/gen/datapath_faults.sh

check_PROGRAMS += suite/gen/faulty_dot
suite_gen_faulty_dot_SOURCES = suite/gen/faulty_dot.c suite/gen/faulty_dot_faults.h
suite_gen_faulty_dot_LDADD =

SCRIPT_TESTS += suite/gen/block_crosses.sh suite/gen/converter.sh
check_PROGRAMS += suite/gen/converter
suite_gen_converter_SOURCES = suite/gen/converter.c suite/gen/converter_faults.h
suite_gen_converter_LDADD = -lm
