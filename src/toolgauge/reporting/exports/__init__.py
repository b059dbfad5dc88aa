"""Results as files for other programs: Markdown, CSV, JUnit and LaTeX."""

from toolgauge.reporting.exports.writing import (
    TABLE_FORMATS,
    check_export,
    export_paths,
    write_export,
    write_table,
)

__all__ = ["TABLE_FORMATS", "check_export", "export_paths", "write_export", "write_table"]
