"""The `aocones` command.

Each subcommand has a file that parses its options, calls one public function and prints what that returns. Nothing here
works out a figure. Only here is a setting named by its flag.
"""

__all__ = ["app"]
