"""From the name or path that a user gives to the suite it means."""

from pathlib import Path

from toolgauge.core.errors import InputError, unknown_name
from toolgauge.core.suite import Suite
from toolgauge.formats.downloads import DATASETS, dataset_folder
from toolgauge.formats.taskbench import read_taskbench

PACKAGED = Path(__file__).parents[1] / "suites"


def packaged_names() -> list[str]:
    return sorted(folder.name for folder in PACKAGED.iterdir() if folder.is_dir())


def locate_suite(name: str | Path) -> Path:
    """A path that holds a suite comes first, then a built-in name, then a downloaded one."""
    path, text = Path(name).expanduser(), str(name).replace("\\", "/").rstrip("/")
    known = text in DATASETS or text in packaged_names()
    if path.exists() and not (known and not _holds_suite(path)):
        return path
    if text in DATASETS:
        if not (folder := dataset_folder(text)).is_dir():
            raise InputError(f"The suite {text} is not downloaded yet. Run: toolgauge data get {text}")
        return folder
    if known:
        return PACKAGED / text
    raise InputError(
        f"{unknown_name('suite', str(name), [*packaged_names(), *DATASETS])} Or name a suite's folder."
    )


def open_suite(name: str | Path) -> Suite:
    path = locate_suite(name)
    if path.name == "dataset.json" or (path / "dataset.json").exists():
        from toolgauge.formats.gta import read_gta

        return read_gta(path, str(name))
    if path.is_dir() and not _holds_suite(path):
        raise InputError(
            f"{path} is not a suite: it holds neither tool_desc.json (TaskBench's layout) nor dataset.json (GTA's)."
        )
    return read_taskbench(path, str(name))


def _holds_suite(folder: Path) -> bool:
    return any((folder / file).exists() for file in ("tool_desc.json", "tool_desc.json.gz", "dataset.json"))
