"""Runs the mxref command that is bundled in the package."""

import os
import signal
import sys

from ._library import COMMAND


def main() -> None:
    # Python ignores these, and exec would preserve that disposition.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(COMMAND, [COMMAND, *sys.argv[1:]])


if __name__ == "__main__":
    main()
