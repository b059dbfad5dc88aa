"""The HTML report and exports."""
