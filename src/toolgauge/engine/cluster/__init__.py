"""Moves what computes, models and heavy tools, to a Ray cluster. The journal, cache and limits stay here.

driver ── link ──▶ bridge (a child process, Ray's client) ── pool ──▶ hosts (actors), which run guests
"""
