"""The history as tools for an agent, within its own workspace."""
