CHECK_TESTS += suite/explain/numerals
SCRIPT_TESTS += \
	suite/explain/arithmetic.sh \
	suite/explain/steps.sh \
	suite/explain/value_parser.sh
EXTRA_DIST += suite/explain/audit.awk
