"""Summaries, comparisons and gates."""
