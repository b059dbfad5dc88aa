"""Where a model runs, and in which precision."""

import os
import platform
from importlib.metadata import version

from toolgauge.core.errors import InputError, unknown_name

PRECISIONS = ("auto", "int8", "float32", "bfloat16", "float16")

# torch's idle threads spin for milliseconds, which makes a model many times slower beside any other busy
# process. OpenMP reads this when torch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")


def best_device() -> str:
    if version("torch").endswith("+cpu"):  # Known without the seconds that importing torch takes.
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def checked_precision(precision: object) -> str:
    if precision not in PRECISIONS:
        raise unknown_name("precision", str(precision), PRECISIONS)
    return str(precision)


def place(precision: str) -> tuple[str, str]:
    """The device, and the precision with `auto` settled."""
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    if precision == "int8":
        if not x86:
            raise InputError("The precision int8 needs an x86 CPU. Choose auto or float32.")
        return "cpu", precision
    device = best_device()
    if precision != "auto":
        return device, precision
    if device == "cpu":
        return device, "int8" if x86 else "float32"
    import torch

    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return device, "bfloat16" if native else "float16"
