# shellcheck shell=sh source=peers/peers.sh
# PyTorch's products pass `tensor check gemm`, and fail it with any injected fault.
. "$SOURCE/suite/peers/peers.sh"

"$python" "$SOURCE/suite/peers/tensor_kernels.py"
"$python" "$SOURCE/suite/peers/tensor_resolution.py"

# The walk-through runs as it is printed.
# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```python$/,/^```$/{/^```/!p}' "$SOURCE/docs/kernels.md" >walk_through.py
assert_status 0 "$python" walk_through.py
assert_output_matches '^PASS' '^FAIL' 'Cause: .*swizzle'
