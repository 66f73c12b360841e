"""The hook script and the service templates, shipped as `afterword.hooks`."""
