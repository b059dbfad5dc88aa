"""Readers and writers of files: the only room that knows their many spellings."""
