"""A module for each command, named like it. All are imported for `--help`, so heavy imports go inside."""
