"""The `aocones` command.

Each subcommand has a file that parses its options, calls one public function and prints what that returns. Its options
are that function's keywords, which a test checks, so it passes on its `locals()`. Nothing here works out a figure. Only
here is a setting named by its flag.
"""

__all__ = ["app"]
