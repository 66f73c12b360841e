"""The pipeline from editors and hooks to the archive, for the daemon and the command alike."""
