"""The command line: options, exit codes and progress, with no scheduling logic."""
