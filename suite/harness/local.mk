CHECK_TESTS += suite/harness/child suite/harness/drivers
