"""The MongoDB mirror. It knows only the archive."""
