"""The wordchoir command."""

import signal
import sys

from . import _native


def main() -> int:
    # Ctrl-C terminates the process immediately, as it does the compiled command. An interrupted run can be resumed.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command_line(["wordchoir", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
