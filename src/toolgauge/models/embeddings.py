"""How alike two texts are in meaning, as sentence-transformers measures it."""

from collections.abc import Sequence
from functools import cache

from toolgauge.models.encoding import Encoder
from toolgauge.models.local.hub import require_packages

MODEL = "sentence-transformers/all-mpnet-base-v2"


def cosines(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """The cosine between the mean token vectors of each pair. Texts are cut at 384 tokens."""
    if not pairs:
        return []
    require_packages("Sentence similarity")
    directions = {}
    for text, vectors in _encoder().token_vectors([text.strip() for pair in pairs for text in pair]):
        mean = vectors.mean(0)
        directions[text] = mean / mean.norm()
    return [max(-1.0, min(1.0, float(directions[a.strip()] @ directions[b.strip()]))) for a, b in pairs]


@cache
def _encoder() -> Encoder:
    return Encoder(MODEL, max_tokens=384)
