# shellcheck shell=sh source=support/shell.sh
# Setup for the Python package's tests: the environment that make has installed it in.
. "$SOURCE/suite/support/shell.sh"
PATH=$BUILD/python-environment/bin:$PATH
export PYTHONDONTWRITEBYTECODE=1
