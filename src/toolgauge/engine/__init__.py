"""Runs any job that asks models: schedule, retry, cache, journal. It knows no benchmark."""
