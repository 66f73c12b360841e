"""Default rules, shipped as `afterword.rules`."""
