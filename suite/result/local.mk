CHECK_TESTS += \
	suite/result/merge \
	suite/result/verdict
