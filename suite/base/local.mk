CHECK_TESTS += suite/base/random
