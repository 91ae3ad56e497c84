# shellcheck shell=sh source=python/python.sh
# The package's own tests, and the manual's Python.
. "$SOURCE/suite/python/python.sh"

for test in arithmetic npy testing; do cp "$SOURCE/suite/python/test_$test.py" .; done
print_manual_block python python 2 >test_manual.py
assert_status 0 python -m pytest -q -W error
cat output

for block in 'python python 1' 'python python 3' 'exports python 1'; do
    # shellcheck disable=SC2086 # a list of arguments
    print_manual_block $block >block.py
    assert_status 0 python block.py
done
