"""HTTP for the tools that are services: limits, a few tries, and messages without keys."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp

from toolgauge.core.errors import InputError
from toolgauge.core.json_text import loads
from toolgauge.models.base import ServiceError
from toolgauge.models.faults import fault_of, message_of
from toolgauge.toolbox.backend import Backend
from toolgauge.toolbox.base import ToolFailure

MAX_RESPONSE_BYTES = 64 << 20
PAUSES = (0.5, 2.0, 6.0)
LONGEST_WAIT = 60

T = TypeVar("T")
Form = Mapping[str, str | bytes]
"""Fields of a form. Bytes are a PNG file."""


async def with_retries(attempt: Callable[[], Awaitable[T]]) -> T:
    for pause in PAUSES:
        try:
            return await attempt()
        except ServiceError as error:
            if not error.retry or error.fatal:
                raise
            await asyncio.sleep(min(error.wait or pause, LONGEST_WAIT))
    return await attempt()


def key_in(variable: str) -> str:
    return os.environ.get(variable, "").strip()


class WebBackend(Backend):
    """`setting` is the key of the settings file that gave the address; `keys` are variables' names."""

    def __init__(self, name: str, url: str | None, setting: str, timeout: float, *keys: str) -> None:
        try:
            self._address = urlsplit((url or "").strip())
            valid = self._address.scheme in ("http", "https") and self._address.hostname
            self.host = f"{self._address.hostname}{f':{self._address.port}' if self._address.port else ''}"
        except ValueError:
            valid = False
        if not valid:
            raise InputError(f"The {name} back end needs {setting} in [tools], such as http://HOST:PORT.")
        self.name, self._setting, self._timeout, self._keys = name, setting, timeout, keys
        self._session: aiohttp.ClientSession | None = None
        self._slots = asyncio.Semaphore(4)

    def headers(self) -> dict[str, str]:
        return {}

    def identity(self, tool: str) -> Any:
        return [self.host, self._address.path]

    async def check(self, tool: str) -> None:
        for variable in self._keys:
            # A key pasted in place of its variable's name must not be shown.
            where = f"${variable}" if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "the variable named"
            if not (key := key_in(variable)):
                raise InputError(f"{tool} on {self.name} needs a key in {where}.")
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{where} holds characters that no key has.")

    async def send(self, method: str, path: str, form: Form | None = None, **options: Any) -> Any:
        """The JSON that the service answers. A request that it rejects as bad is a ToolFailure."""
        async with self._slots:
            return await with_retries(lambda: self._send_once(method, path, form, options))

    def unreadable(self, response: Any) -> ServiceError:
        start = self.without_keys(str(response))[:200]
        return ServiceError(f"{self.name} sent a response that cannot be read; it starts: {start}")

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def _send_once(self, method: str, path: str, form: Form | None, options: dict[str, Any]) -> Any:
        self._session = self._session or aiohttp.ClientSession(
            headers=self.headers(),
            timeout=aiohttp.ClientTimeout(total=self._timeout),
            trust_env=self._address.hostname not in ("localhost", "127.0.0.1", "::1"),
        )
        url = self._address._replace(path=self._address.path.rstrip("/").removesuffix(path) + path).geturl()
        try:
            async with self._session.request(
                method, url, data=_form_data(form), allow_redirects=False, **options
            ) as response:
                text = await self._body(response)
        except TimeoutError:
            raise ServiceError(f"{self.name} gave no answer within {self._timeout:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            message = self.without_keys(f"{self.name} at {self.host} cannot be reached ({error})")
            raise ServiceError(message, retry=True) from None
        if response.status != 200:
            raise self._fault(response.status, response.headers, self.without_keys(text))
        try:
            return loads(text)
        except ValueError:
            raise self.unreadable(text) from None

    async def _body(self, response: aiohttp.ClientResponse) -> str:
        data = bytearray()
        async for block in response.content.iter_any():
            data += block
            if len(data) > MAX_RESPONSE_BYTES:
                raise ServiceError(f"{self.name} sent more than the limit of {MAX_RESPONSE_BYTES >> 20} MiB")
        return data.decode(errors="replace")

    def _fault(self, status: int, headers: Mapping[str, str], text: str) -> Exception:
        said = f"{self.name} at {self.host} answered HTTP {status}: {_reason(text)}"
        fault = fault_of(status, headers, text, "", "")
        if fault.resumable or "enough credits" in text.lower():
            return ServiceError(f"{said}. Its quota is spent", fatal=True, resumable=True)
        if fault.fatal:
            return ServiceError(f"{said}. {self.advice()}", fatal=True)
        if status in (400, 403, 413, 422):
            return ToolFailure(_reason(text))
        return ServiceError(said, retry=fault.retry, wait=fault.wait, busy=fault.busy)

    def advice(self) -> str:
        """What to look at when the service turns every request down."""
        return f"Check {self._setting} in [tools]{', and the key' if self._keys else ''}"

    def without_keys(self, text: str) -> str:
        for secret in (*map(key_in, self._keys), self._address.password or "", self._address.query):
            text = text.replace(secret, "[key]") if len(secret) >= 4 else text
        return text


def _reason(text: str) -> str:
    try:
        return str(loads(text)["detail"])[:1000]
    except (ValueError, LookupError, TypeError):
        return message_of(text)


def _form_data(form: Form | None) -> aiohttp.FormData | None:
    """Made anew for each try, since sending uses it up."""
    if not form:
        return None
    data = aiohttp.FormData()
    for name, value in form.items():
        if isinstance(value, bytes):
            data.add_field(name, value, filename="image.png", content_type="image/png")
        else:
            data.add_field(name, value)
    return data
