"""`generate`: a suite of tasks for anyone's tools."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from toolgauge.api.catalogue import ToolSource, source_name
from toolgauge.api.graph import graph
from toolgauge.api.production import Generation, Production
from toolgauge.api.sessions import ModelOptions, open_session
from toolgauge.core.errors import InputError, log, refuse_unknown, some, unknown_name
from toolgauge.core.graph import ToolGraph
from toolgauge.core.signature import Signature, digest
from toolgauge.core.suite import Rules, Suite
from toolgauge.core.tool import fold_name
from toolgauge.engine.caller import Caller
from toolgauge.formats.tool_desc import kind_of
from toolgauge.models.registry import DEFAULT_MODEL
from toolgauge.synthesis.candidates import Writer
from toolgauge.synthesis.critics import judge
from toolgauge.synthesis.critics.panel import Panel
from toolgauge.synthesis.fair_gold import fair_rules, likely_context
from toolgauge.synthesis.funnel import Funnel
from toolgauge.synthesis.sampler import Sampler
from toolgauge.synthesis.writing import back_instruct, baselines, request

if TYPE_CHECKING:
    from toolgauge.api.world_generation import Grounding

Method = Literal["back-instruct", "no-edges", "self-instruct"]

MAX_TASKS = 100_000
ATTEMPTS_PER_TASK = 10


def generate(
    tools: ToolSource | None = None,
    model: str | Callable[..., Any] = DEFAULT_MODEL,
    *,
    n: int,
    out: str | Path,
    world: str | Path | None = None,
    method: Method = "back-instruct",
    seed: int = 0,
    shapes: Sequence[str] = (),
    max_size: int | None = None,
    max_attempts: int | None = None,
    critic: str | Callable[..., Any] | None = None,
    round_trip: str | Callable[..., Any] | None = None,
    context: Mapping[str, Any] | None = None,
    equivalent: Sequence[Sequence[str]] = (),
    harmless: Sequence[str] = (),
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    **options: Unpack[ModelOptions],
) -> Generation:
    """Write `n` accepted tasks to the folder `out`. The same call resumes, and a higher `n` adds tasks.

    `critic` judges each task, and is `model` unless given. `round_trip` names a model that must recover each
    plan from its request. `context`, `equivalent` and `harmless` become the suite's rules for fair scoring.
    With `world`, every call runs on the server that this file starts, and `tools` may be left out.
    Raises RunStopped if it ends with fewer tasks, which the folder then holds.
    """
    refuse_unknown("argument", options, ModelOptions.__optional_keys__)
    _check(n, max_attempts, method, bool(shapes) or max_size is not None)
    session = open_session(options)
    chosen = {"writer": model, "critic": critic or model, "round_trip": round_trip}
    callers = {role: session.caller(name) for role, name in chosen.items() if name}
    folder, attempts = Path(out).expanduser(), max_attempts or ATTEMPTS_PER_TASK * n
    grounding = _grounding(world, method, folder) if world else None
    if grounding:
        found, context = (
            grounding.graph(tools, include, exclude),
            {**grounding.world.context, **(context or {})},
        )
        origin, max_size = grounding.origin, grounding.default_size if max_size is None else max_size
    elif tools is None:
        raise InputError("Name the TOOLS to write tasks for, or give --world FILE.")
    else:
        found = graph(tools, include=include, exclude=exclude)
        origin = {"source": source_name(tools), "method": method}
    rules = fair_rules(found.tools, context, equivalent, harmless)
    found = grounding.surveyed(found, rules.context) if grounding else found
    found = _without_links_into_context(found, rules)
    models = {role: caller.name for role, caller in callers.items()}
    about = {**origin, "models": models, "seed": seed}
    suite = Suite(str(out), kind_of(found.tools), found.tools, (), rules=rules, about=about)
    if names := likely_context(suite):
        log.info(
            f"Nearly every tool needs {some(names)}. --context {names[0]}=VALUE keeps it out of the requests."
        )
    if models["critic"] == DEFAULT_MODEL:
        log.warning(
            "The default model is too small to catch a wrong plan. --critic MODEL names a stronger judge."
        )
    sampler = Sampler(found, seed, ("single",) if method == "self-instruct" else shapes or None, max_size)
    if grounding:
        funnel = grounding.funnel(suite, sampler, seed, callers, n, attempts)
    else:
        writer = _writer(method, suite, sampler, seed, callers["writer"])
        funnel = Funnel(writer, Panel(suite, callers["critic"], callers.get("round_trip")), n, attempts)
    settings = {
        "catalogue": digest(found.tools),
        "graph": digest(found.links),
        "method": method,
        "seed": str(seed),
        "shapes": ",".join(sampler.shapes),
        "max_size": str(max_size or ""),
        "context": digest(rules.context) if rules.context else "",
        "prompts": digest([(m.INSTRUCTION, m.EXAMPLES) for m in (back_instruct, baselines, request, judge)]),
        **(grounding.settings() if grounding else {}),
        **_signature(callers),
    }
    production = grounding.production if grounding else Production
    return production(suite, found, funnel, callers["writer"], session, settings, folder).perform()


def _grounding(world: str | Path, method: Method, folder: Path) -> "Grounding":
    from toolgauge.api.world_generation import Grounding

    if method != "back-instruct":
        raise InputError(f"--method {method} executes nothing, so it cannot go with --world.")
    return Grounding(world, folder)


def _check(n: int, max_attempts: int | None, method: str, shaped: bool) -> None:
    if not 1 <= n <= MAX_TASKS:
        raise InputError(f"-n must be from 1 to {MAX_TASKS:,}.")
    if max_attempts is not None and max_attempts < n:
        raise InputError(f"{max_attempts:,} attempts cannot give {n:,} tasks. Raise --max-attempts.")
    if method not in get_args(Method):
        raise unknown_name("method", method, get_args(Method))
    if method == "self-instruct" and shaped:
        raise InputError(
            "--shape and --max-size have no use in self-instruct, where the model chooses the tools."
        )


def _writer(method: Method, suite: Suite, sampler: Sampler, seed: int, caller: Caller) -> Writer:
    if method == "back-instruct":
        return back_instruct.BackInstruct(suite, sampler, seed)
    return baselines.Baseline(suite, sampler if method == "no-edges" else None, seed, caller.model.any_schema)


def _without_links_into_context(found: ToolGraph, rules: Rules) -> ToolGraph:
    """Nobody would call a tool to learn a value that is given."""
    given = set(map(fold_name, rules.context))
    return ToolGraph(
        found.tools, tuple(link for link in found.links if fold_name(link.parameter or "") not in given)
    )


def _signature(callers: Mapping[str, Caller]) -> Signature:
    return {
        f"{role} {key}": value for role, caller in callers.items() for key, value in caller.signature.items()
    }
