"""The HTML report: one page that needs no other file and no network."""

from toolgauge.reporting.html.page import write_report

__all__ = ["write_report"]
