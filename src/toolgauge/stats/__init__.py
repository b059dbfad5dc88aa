"""Intervals, paired tests and agreement. No I/O."""
