"""The `afterword` command: parse, call, print."""
