"""A reversible map from real tool names to the names that services accept."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")


class NameMap:
    """A name that is already valid keeps itself, so `a_b` stays `a_b` beside `a.b`."""

    def __init__(self, names: Iterable[str], longest: int = 64) -> None:
        self._longest = longest
        plain = {name: self._plain(name) for name in names}
        uses = Counter(plain.values())
        self._wire = {
            name: wire if wire == name or uses[wire] == 1 else self._with_hash(name)
            for name, wire in plain.items()
        }
        self._real = {wire: name for name, wire in self._wire.items()}

    def to_wire(self, name: str) -> str:
        return self._wire.get(name) or self._plain(name)

    def to_real(self, name: str) -> str:
        return self._real.get(name, name)

    def _plain(self, name: str) -> str:
        return _FORBIDDEN.sub("_", name)[: self._longest] or "_"

    def _with_hash(self, name: str) -> str:
        return f"{self._plain(name)[: self._longest - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
