CHECK_TESTS += \
	suite/model/accumulators \
	suite/model/direction \
	suite/model/known_answers \
	suite/model/rounding
