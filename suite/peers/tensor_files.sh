# shellcheck shell=sh source=peers/peers.sh
# Other libraries load what `tensor quantize` writes for them, and get mxref's values and errors.
. "$SOURCE/suite/peers/peers.sh"

"$python" "$SOURCE/suite/peers/tensor_files.py"
