"""`toolgauge doctor`."""

from typing import Annotated, Any

import typer

from toolgauge.cli.flag_groups import flag_groups
from toolgauge.cli.model_flags import MODEL_HELP, model_flags
from toolgauge.cli.output import print_json, say
from toolgauge.cli.task_flags import Json

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "unknown": "dim"}


@flag_groups(calling=model_flags)
def command(
    *,
    model: Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)],
    json: Json = False,
    calling: dict[str, Any],
) -> None:
    """Try a model in under ten small requests, and say what works and what to set.

    Examples:
        toolgauge doctor -m openai:MODEL --base-url http://localhost:8000/v1
    """
    import msgspec

    from toolgauge.api.doctor import doctor
    from toolgauge.cli.statuses import BAD_INPUT, GATE_FAILED, INCOMPLETE

    diagnosis = doctor(model, **calling)
    if json:
        print_json(msgspec.to_builtins(diagnosis))
    else:
        say(f"{diagnosis.model}, in {diagnosis.requests} request{'s' * (diagnosis.requests != 1)}", "bold")
        for check in diagnosis.checks:
            say(f"{check.status:<9}{check.name:<19}{check.detail}", _COLOURS[check.status])
            if check.advice:
                say(f"{'':<28}{check.advice}.")
        if diagnosis.adjusted:
            say(f"A run makes these changes by itself: {'; '.join(diagnosis.adjusted)}.")
    failed = [check.name for check in diagnosis.checks if check.status == "failed"]
    if not diagnosis.ok:
        raise typer.Exit(BAD_INPUT if failed == ["key"] else GATE_FAILED if failed else INCOMPLETE)
