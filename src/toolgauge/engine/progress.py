"""Progress on stderr: a bar with the time left in a terminal, and a line now and then in a log."""

import re
import time

from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 15.0

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)


def plain(text: object, style: str = "") -> Text:
    """`text` with its control characters made visible."""
    return Text(_CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text)), style=style)


class Progress:
    """Counts `total` jobs, of which `done` were finished before."""

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        from rich.live import Live

        self._title, self._total, self._done, self._done_before = title, total, done, done
        self._began = self._printed = time.monotonic()
        self._latest = ""
        self._live = Live(self, console=stderr, transient=True, refresh_per_second=2, redirect_stdout=False)

    def __enter__(self) -> "Progress":
        if stderr.is_interactive or stderr.is_jupyter:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def advance(self, latest: str = "") -> None:
        """Count one job. `latest` says in a line what it came to."""
        self._done += 1
        self._latest = " ".join(latest[:300].split()) or self._latest
        if not self._live.is_started and time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            stderr.print(plain(f"{self._title}: {self._counts()}. {self._latest}"), soft_wrap=True)

    def __rich__(self) -> Text:
        filled = 24 * min(self._done, self._total) // max(self._total, 1)
        bar = Text.assemble(("━" * filled, "green"), ("─" * (24 - filled), "dim"), f" {self._counts()}")
        lines = [plain(self._title, "bold"), bar, plain(self._latest, "dim")]
        return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)

    def _counts(self) -> str:
        elapsed, fresh = time.monotonic() - self._began, self._done - self._done_before
        left = f", about {_clock(elapsed / fresh * max(self._total - self._done, 0))} left" if fresh else ""
        return f"{self._done:,} of {self._total:,} in {_clock(elapsed)}{left}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
