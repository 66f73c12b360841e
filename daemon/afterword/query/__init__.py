"""Questions to the archive. They never change it."""
