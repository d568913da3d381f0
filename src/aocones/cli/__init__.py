"""The `aocones` command: a thin file per subcommand."""
