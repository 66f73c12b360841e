"""Conversations as files to keep or share."""
