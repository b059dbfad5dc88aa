"""Which language model can plan and act with your tools, how sure that is, and where it fails."""

__version__ = "0.1.0"
