"""Masking, classification, tags and summaries: pure functions of text and rules."""
