"""Reads a service's error response: is it worth another try, and does it doom every request?"""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from toolgauge.core.json_text import loads
from toolgauge.models.base import ServiceError

_QUOTA = re.compile(
    r"insufficient_quota|billing_(?:hard_limit|error|not_active)|credit balance|spend(?:ing)?[ _-]limit"
    r"|api usage limits",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum context length|prompt is too long"
    r"|exceeds the available context|context limit",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|(?:invalid|unknown|no such) model|model \S+ (?:not found|does not exist)"
    r"|not a valid model",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"invalid_api_key|api key not valid|authentication_error", re.IGNORECASE)


def is_too_long(body: str) -> bool:
    return _TOO_LONG.search(body) is not None


def fault_of(status: int, headers: Mapping[str, str], body: str, model: str, key_hint: str) -> ServiceError:
    said = f"HTTP {status}: {message_of(body)}"
    if status == 402 or _QUOTA.search(body):
        return ServiceError(f"the account's quota is exhausted ({said})", fatal=True, resumable=True)
    if status == 413 or is_too_long(body):
        return ServiceError(f"the request is too long for the model ({said})", too_long=True)
    if status == 403 and re.search("moderation|flagged", body):
        return ServiceError(said)
    if status in (401, 403) or _BAD_KEY.search(body):
        return ServiceError(f"the service refused the API key ({said}). {key_hint}", fatal=True)
    if status in (404, 405) or (status < 500 and _NO_MODEL.search(body)):
        return ServiceError(f"the service has no model {model!r} at this address ({said})", fatal=True)
    if 300 <= status < 400:
        return ServiceError(f"the service redirects (HTTP {status}); give its final address", fatal=True)
    retry = status in (408, 409, 429) or status >= 500
    return ServiceError(said, retry=retry, wait=_wait(headers), busy=status in (429, 503, 529))


def message_of(body: str) -> str:
    try:
        error = loads(body)
    except ValueError:
        error = body
    code: object = ""
    while isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        code = error.get("code") if isinstance(error.get("code"), str) else error.get("type") or code
        error = inner
    text = " ".join(str(error).split())[:400] or "no message"
    return f"{text} [{code}]" if code and code != "error" else text


def _wait(headers: Mapping[str, str]) -> float | None:
    for header, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers[header]) * scale
        except (KeyError, ValueError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    try:
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0.0)
    except (KeyError, ValueError, OverflowError):
        return None
