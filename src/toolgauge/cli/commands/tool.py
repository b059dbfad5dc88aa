from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from toolgauge.cli.output import note, print_json, say
from toolgauge.core.errors import InputError


def command(
    name: Annotated[str, Argument(help="A built-in tool such as OCR or Calculator, or one of your own.")],
    args: Annotated[str, Option("--args", metavar="JSON", help="The arguments, as one object.")] = "{}",
    settings: Annotated[
        Path | None, Option(help="A settings file, whose [tools] table sets back ends.")
    ] = None,
    suite: Annotated[str | None, Option(help="A suite whose recorded results may be replayed.")] = None,
    task: Annotated[str | None, Option(help="Call it as a model would in this task of the suite.")] = None,
    out: Annotated[Path, Option(help="The folder for pictures that the tool makes.")] = Path("generated"),
    no_cache: Annotated[bool, Option("--no-cache", help="Neither use nor store a cached result.")] = False,
    unsafe_no_sandbox: Annotated[
        bool, Option("--unsafe-no-sandbox", help="Where there is no sandbox, run code with your own rights.")
    ] = False,
    json: Annotated[bool, Option("--json", help='Print {"output": …} or {"error": …}.')] = False,
) -> None:
    """Call one executable tool.

    Examples:
        toolgauge tool Calculator --args '{"expression": "2 + 2"}'
    """
    from toolgauge.api.tool import tool
    from toolgauge.cli.statuses import BAD_INPUT

    try:
        result = tool(
            name,
            args,
            settings=settings,
            suite=suite,
            task=task,
            out=out,
            cache=not no_cache,
            unsafe_no_sandbox=unsafe_no_sandbox,
        )
        note(f"back end: {result.backend}", "dim")
        if result.error is not None:
            raise InputError(result.error)
    except InputError as error:
        if not json:
            raise
        print_json({"error": str(error)})
        raise typer.Exit(BAD_INPUT) from None
    if json:
        print_json({"output": result.output})
    else:
        say(result.output)
