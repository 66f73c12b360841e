"""The daemon, and its installation into editors and the service manager."""
