"""The `local:` back end: a Hugging Face model run in this process. Importing it does not import torch."""

from toolgauge.models.local.model import LocalModel

__all__ = ["LocalModel"]
