# shellcheck shell=sh source=tensor/generated_operands.sh
MXREF_TEST_ALL=yes
. "$SOURCE/suite/tensor/generated_operands.sh"
