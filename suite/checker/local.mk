CHECK_TESTS += \
	suite/checker/choices \
	suite/checker/interval \
	suite/checker/mismatch_text \
	suite/checker/orders \
	suite/checker/range \
	suite/checker/widths
