"""The `sidewire` command, which runs the tool that the wheel carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the tool and the ranks that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    tool = Path(__file__).parent / "bin" / "sidewire"
    os.execv(tool, [str(tool), *sys.argv[1:]])


if __name__ == "__main__":
    main()
