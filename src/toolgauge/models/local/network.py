"""Loads a causal language model's network, in a precision that it can run in."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from toolgauge.core.errors import InputError, log
from toolgauge.models.local import hub, int8


def load_network(folder: Path, device: str, precision: str, check: Callable[[], None]) -> tuple[Any, str]:
    """The network and its precision. `check` is called between layers, and may raise to break work off."""
    if precision == "int8":
        network = _in_int8(folder, check)
        if network is None:
            log.warning("This model cannot run in int8 here, so it runs in float32, which is slower.")
            return load_network(folder, device, "float32", check)
    else:
        network = _read(folder, getattr(torch, precision))
    for module in network.modules():
        if isinstance(module, torch.nn.ModuleList):
            for layer in module:
                layer.register_forward_pre_hook(lambda *_: check())
    return network.to(device), precision


def _read(folder: Path, dtype: Any) -> Any:
    network, report = hub.load(
        AutoModelForCausalLM, folder, dtype=dtype, use_safetensors=True, output_loading_info=True
    )
    if report["missing_keys"]:  # transformers would fill them at random.
        raise InputError(f"The model in {folder} lacks weights, such as {min(report['missing_keys'])}.")
    return network.eval().requires_grad_(False)


def _in_int8(folder: Path, check: Callable[[], None]) -> Any:
    if not int8.works():
        return None
    network = _read(folder, "auto")
    int8.quantise(network, check)
    try:
        network(torch.zeros(1, 2, dtype=torch.long), use_cache=False)
    except (RuntimeError, AttributeError, IndexError):  # Some architectures reach into their linear layers.
        return None
    return network
