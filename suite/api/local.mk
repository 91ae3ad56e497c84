CHECK_TESTS += \
	suite/api/api \
	suite/api/check

SCRIPT_TESTS += suite/api/example.sh
check_PROGRAMS += tools/example/api
tools_example_api_LDADD = src/libmxref.la
