"""The `handrail` command, with one module for each subcommand."""
