"""What a back end is: its settings, its interface and its ways of failing."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from toolgauge.core.chat import Reply, Request

NonNegative = Annotated[float, Meta(ge=0)]


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: NonNegative
    output: NonNegative
    cached_input: NonNegative | None = None
    cache_write: NonNegative | None = None


class ModelSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The user's choices for one model. None leaves the choice to the job or the back end."""

    base_url: str | None = None
    api_key_env: str | None = None
    temperature: NonNegative | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    constrained: bool | None = None
    timeout: Annotated[float, Meta(gt=0)] | None = None
    extra_body: dict[str, Any] = {}
    """Further fields for a service's request body, or a back end's own options."""
    price: Price | None = None

    def temperature_for(self, request: Request) -> float:
        chosen = self.temperature if self.temperature is not None else request.temperature
        return chosen or 0.0

    def max_tokens_for(self, request: Request) -> int:
        return self.max_tokens or request.max_tokens or 2000


class ServiceError(Exception):
    """A request that failed through no fault of the model.

    `retry` asks for another try, after `wait` seconds if the server named a time. `busy` marks a rate
    limit. `fatal` means that every other request would fail too, and stops the run.
    """

    def __init__(
        self,
        message: str,
        *,
        retry: bool = False,
        wait: float | None = None,
        busy: bool = False,
        fatal: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry, self.wait, self.busy, self.fatal = retry, wait, busy, fatal


class Model:
    """A back end. Making one is cheap: it connects, or loads its weights, at its first request."""

    concurrency = 8
    """How many requests to have under way at once, unless the user says otherwise."""
    cacheable = True
    free = False
    """Whether its requests are known to cost nothing."""

    def __init__(self, id: str, settings: ModelSettings) -> None:
        self.id = id
        self.settings = settings
        self.adjustments: list[str] = []
        """Changes that the server forced on the requests. They become part of the signature."""

    @property
    def constrained(self) -> bool:
        """Whether replies are held to the request's schema."""
        return bool(self.settings.constrained)

    def identity(self) -> dict[str, str]:
        """What changes a reply beyond the id and the settings: an address, a revision, a hash of code.

        It is part of the cache key and of the signature, and must hold no secret.
        """
        return {}

    async def complete(self, request: Request) -> Reply:
        """Answer one request, or raise ServiceError."""
        raise NotImplementedError

    async def close(self) -> None:
        """Release connections and memory."""
