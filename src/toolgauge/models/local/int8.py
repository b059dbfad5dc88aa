"""Linear layers in 8-bit integers for x86 CPUs, with a scale for each token and each output channel."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

_BLOCK = 64


@cache
def _hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


def _rotate(rows: torch.Tensor) -> torch.Tensor:
    """Spreads each outlier over a block of columns. Rotating both sides leaves their product unchanged."""
    block = math.gcd(rows.shape[1], _BLOCK)
    return (rows.reshape(-1, block) @ _hadamard(block)).view(rows.shape)


def _peak(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12)


def _pack(weight: torch.Tensor) -> Any:
    levels = torch.empty(weight.shape, dtype=torch.int8)
    scales = torch.empty(len(weight), 1)
    for start in range(0, len(weight), 64):
        rows = _rotate(weight[start : start + 64].float())
        # AVX2 adds the products of two neighbours in 16 bits, so their sum must be in range too.
        scale = torch.maximum(_peak(rows), _peak(rows[:, ::2] + rows[:, 1::2])) / 127
        levels[start : start + 64] = rows.div_(scale).round_()
        scales[start : start + 64] = scale
    zeros = torch.zeros(len(weight), dtype=torch.long)
    quantised = torch._make_per_channel_quantized_tensor(levels, scales[:, 0].double(), zeros, 0)
    return torch.ops.quantized.linear_prepack(quantised, None)


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._packed = _pack(linear.weight.detach())
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        self.weight = torch.empty(0)  # Some models read their layers' type and device from it.

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = _rotate(inputs.reshape(-1, inputs.shape[-1]))
        peak = _peak(rows)
        product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        outputs = product(rows.div_(peak), 1 / 127, 128, self._packed).mul_(peak)
        if self._bias is not None:
            outputs += self._bias
        return outputs.view(*inputs.shape[:-1], outputs.shape[-1])


def works() -> bool:
    """Whether this CPU and this build of torch have the kernels, and they give the right product."""
    linear = torch.nn.utils.skip_init(torch.nn.Linear, 128, 16, bias=False).requires_grad_(False)
    generator = torch.Generator().manual_seed(0)
    linear.weight.normal_(generator=generator)
    inputs = torch.randn(4, 128, generator=generator)
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool((Int8Linear(linear)(inputs) - linear(inputs)).norm() < 0.05 * linear(inputs).norm())
    except (RuntimeError, AttributeError):
        return False


def quantise(network: torch.nn.Module, check: Any) -> None:
    """Replaces the linear layers one by one, so the whole model is never held in float32."""

    def replace(name: str) -> None:
        check()
        network.set_submodule(name, Int8Linear(network.get_submodule(name)))

    names = [
        name
        for name, module in network.named_modules()
        if type(module) is torch.nn.Linear and module.in_features % 2 == 0
    ]
    with (
        warnings.catch_warnings(action="ignore"),
        ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool,
    ):
        list(pool.map(replace, names))
    network.float()
