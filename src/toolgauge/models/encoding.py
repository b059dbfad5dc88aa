"""What the text encoders share: loading, and running many texts with little padding."""

from collections.abc import Iterator, Sequence
from typing import Any

from toolgauge.models.local import hub
from toolgauge.models.local.device import best_device

_BATCH_TOKENS = 1024
_MOST_PADDING = 1.15


class Encoder:
    """A Hugging Face encoder in float32. `changes` override its configuration."""

    def __init__(self, name: str, max_tokens: int, **changes: Any) -> None:
        folder = hub.model_folder(name)
        import torch
        from transformers import AutoModel, AutoTokenizer

        self._max_tokens = max_tokens
        self._tokenizer = hub.load(AutoTokenizer, folder)
        network = hub.load(
            AutoModel, folder, dtype=torch.float32, use_safetensors=True, add_pooling_layer=False, **changes
        )
        self._network = network.eval().requires_grad_(False).to(best_device())

    def token_vectors(self, texts: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """Each distinct text with a tensor that has a row for each token, special ones included."""
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return
        ids = self._tokenizer(distinct, truncation=True, max_length=self._max_tokens)["input_ids"]
        for batch in _batches(sorted(zip(distinct, ids, strict=True), key=lambda pair: -len(pair[1]))):
            inputs = self._tokenizer.pad({"input_ids": [row for _, row in batch]}, return_tensors="pt")
            states = self._network(**inputs.to(self._network.device)).last_hidden_state.cpu()
            for (text, row), vectors in zip(batch, states, strict=True):
                yield text, vectors[: len(row)]


def _batches(longest_first: list[tuple[str, list[int]]]) -> Iterator[list[tuple[str, list[int]]]]:
    batch = longest_first[:1]
    for item in longest_first[1:]:
        width = len(batch[0][1])
        if width * (len(batch) + 1) > _BATCH_TOKENS or width > _MOST_PADDING * len(item[1]) + 2:
            yield batch
            batch = []
        batch.append(item)
    yield batch
