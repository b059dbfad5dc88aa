"""Frozen data that every other room shares. No I/O."""
