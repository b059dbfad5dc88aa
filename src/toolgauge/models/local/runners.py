"""Two ways to put tokens through a network: many requests at once, or any architecture one by one."""

import inspect
import os
from typing import Any, NamedTuple, Protocol

import torch
from transformers import AttentionInterface

from toolgauge.models.local.attention import Step, shared_attention
from toolgauge.models.local.memory import Memory, Segment

BATCHED_TYPES = frozenset(
    {"gemma", "granite", "llama", "mistral", "olmo2", "phi", "phi3", "qwen2", "qwen3", "smollm3"}
)


class Feed(NamedTuple):
    """New tokens for one request. Logits are wanted after the last `wanted` of them."""

    state: Any
    tokens: list[int]
    wanted: int


class Runner(Protocol):
    rows: int
    """The most requests under way at once."""
    step_tokens: int
    """The most tokens in one step."""
    spare_tokens: int
    """A step of this many tokens takes hardly longer than a step of one."""

    def open(self, prompt: list[int], force: bool) -> Any:
        """A state whose `tokens` are those already read; None if memory is short and `force` is not set."""

    def append(self, state: Any, tokens: list[int]) -> None: ...
    def forward(self, feeds: list[Feed]) -> torch.Tensor: ...
    def close(self, state: Any) -> None: ...
    def make_room(self) -> bool: ...
    def clear(self) -> None: ...


def runner_for(network: Any) -> Runner:
    config = network.config
    windowed = getattr(config, "sliding_window", None) and "sliding_attention" in (
        getattr(config, "layer_types", None) or ["sliding_attention"]
    )
    # These encodings depend on the longest text in the batch.
    stretched = (getattr(config, "rope_parameters", None) or {}).get("rope_type") in ("dynamic", "longrope")
    if config.model_type in BATCHED_TYPES and not windowed and not stretched:
        return BatchedRunner(network)
    return PlainRunner(network)


class BatchedRunner:
    def __init__(self, network: Any, memory_tokens: int | None = None) -> None:
        AttentionInterface.register("toolgauge", shared_attention)
        network.set_attn_implementation("toolgauge")
        self._network = network
        config = network.config
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self._group = config.num_attention_heads // heads
        empty = network.get_input_embeddings().weight.new_empty(
            config.num_hidden_layers, 2, 1, heads, 0, width
        )
        token_bytes = config.num_hidden_layers * 2 * heads * width * empty.element_size()
        self.memory = Memory(empty, memory_tokens or _memory_bytes(empty.device) // token_bytes)
        self.rows, self.step_tokens, self.spare_tokens = (24, 256, 4) if empty.is_cpu else (32, 1024, 64)

    def open(self, prompt: list[int], force: bool) -> Segment | None:
        return self.memory.open(prompt, force)

    def append(self, state: Segment, tokens: list[int]) -> None:
        state.append(tokens)

    def forward(self, feeds: list[Feed]) -> torch.Tensor:
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for feed in feeds:
            tokens += feed.tokens
            positions += range(len(feed.state.tokens) - len(feed.tokens), len(feed.state.tokens))
            wanted += range(len(tokens) - feed.wanted, len(tokens))
        device = self._network.device
        logits = self._network(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor(wanted or [0], device=device),
            use_cache=False,
            step=Step([feed.state for feed in feeds], [len(feed.tokens) for feed in feeds], self._group),
        ).logits
        return logits[0, : len(wanted)]

    def close(self, state: Segment) -> None:
        self.memory.close(state)

    def make_room(self) -> bool:
        return self.memory.make_room()

    def clear(self) -> None:
        self.memory.clear()


def _memory_bytes(device: torch.device) -> int:
    """How much may go to keys and values."""
    if device.type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0]) // 2
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 8 << 30
    return min(total // 4, 3 << 30)


class _Past:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.cache: Any = None


class PlainRunner:
    """Uses the network's own cache as `generate` does: the whole prompt, then token by token."""

    rows, step_tokens, spare_tokens = 1, 1 << 30, 0

    def __init__(self, network: Any) -> None:
        self._network = network
        accepted = inspect.signature(network.forward).parameters
        self._cache_name = next(
            (n for n in ("cache", "past_key_values", "cache_params") if n in accepted), None
        )
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}

    def open(self, prompt: list[int], force: bool) -> _Past:
        return _Past()

    def append(self, state: _Past, tokens: list[int]) -> None:
        state.tokens += tokens

    def forward(self, feeds: list[Feed]) -> torch.Tensor:
        ((state, tokens, _),) = feeds
        for piece in [state.tokens] if state.cache is None else [[token] for token in tokens]:
            cache = {self._cache_name: state.cache, "use_cache": True} if self._cache_name else {}
            ids = torch.tensor([piece], device=self._network.device)
            output = self._network(input_ids=ids, **cache, **self._options)
            state.cache = getattr(output, self._cache_name or "cache", None)
        return output.logits[0, -1:]

    def close(self, state: _Past) -> None:
        state.cache = None

    def make_room(self) -> bool:
        return True

    def clear(self) -> None:
        """Nothing outlives a request."""
