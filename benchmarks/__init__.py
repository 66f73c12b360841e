"""Afterword timed against agentsview on a generated corpus. Run `python -m benchmarks --help`."""
