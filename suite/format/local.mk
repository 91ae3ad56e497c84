CHECK_TESTS += suite/format/sections
