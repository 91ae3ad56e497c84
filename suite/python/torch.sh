# shellcheck shell=sh source=peers/peers.sh
# The package on torch tensors. It is copied, so that the user's PEERS_PYTHON is not modified.
. "$SOURCE/suite/peers/peers.sh"

cp -R "$SOURCE/tools/python/mxref" "$SOURCE/suite/python/test_torch.py" .
chmod -R u+w mxref
mkdir -p mxref/native
ln -sf "$BUILD/mxref" "$BUILD/src/.libs/libmxref.so" mxref/native
assert_status 0 "$python" -m unittest test_torch
assert_output_matches '^Ran [1-9]'
print_manual_block python python 4 >block.py
assert_status 0 "$python" block.py
