# shellcheck shell=sh source=support/shell.sh
# The example program, which reaches the shared library through its exported names alone.
. "$SOURCE/suite/support/shell.sh"

assert_status 0 "$BUILD/tools/example/api"
assert_output_matches 'scales 7e 77 73 73$'
# 128^2 + 39, (128 + 39) 13/128 and 40 (13/128)^2. Beside 2^14, Hopper's window drops each 1.
assert_output_matches 'acc=exact: 16423 16.9609375 16.9609375 0.412597656$' 'acc=hopper: 16384 '
