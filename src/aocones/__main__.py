"""Where the command starts."""

import gc
import signal


def start() -> None:
    """Load the command and run it. While it loads, and once it is done, Ctrl-C ends it with no traceback."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Loading the libraries makes many objects and little garbage, so Python need seldom look for any.
    gc.set_threshold(20_000, 2, 5)
    from aocones.cli.app import main

    main()


if __name__ == "__main__":
    start()
