# shellcheck shell=sh source=support/shell.sh
# Every preset gives the bits that were measured on its GPU.
. "$SOURCE/suite/support/shell.sh"
require_shared silicon

for capture in "$shared"/silicon/*.cases; do
    for engine in emu model; do
        assert_status 0 mxref verify "$capture" --engine $engine --json report.json
        assert_json report.json '.counts | .checked >= 10 and .failed + .free + .noted + .skipped == 0'
    done
done
