"""Invented conversations, and writers that store them the way the editors do."""
