"""Signals: single observations, mined from conversations or given by programs."""
