"""`data`: lists the suites that have a name, and downloads the public ones."""

from pathlib import Path

from msgspec import Struct

from toolgauge.api.suites import PACKAGED, open_suite, packaged_names
from toolgauge.core.errors import InputError, log, unknown_name
from toolgauge.formats import downloads
from toolgauge.formats.downloads import DATASETS, dataset_folder

_PAPERS_SUITES = [name for name in DATASETS if name.startswith("taskbench/") and not name.endswith("-2024")]
_SETS = {"taskbench": _PAPERS_SUITES, "taskbench-2024": [f"{name}-2024" for name in _PAPERS_SUITES]}


class NamedSuite(Struct, frozen=True):
    """`path` is None until the suite is downloaded."""

    name: str
    description: str
    path: str | None


def data(get: str | None = None, *, mirror: str | None = None, verify: bool = True) -> list[NamedSuite]:
    """Every suite that has a name; or those that `get` names, downloaded unless they are already there.

    `taskbench` stands for its three suites as the paper had them, and `taskbench-2024` for the later release.
    """
    if get is None:
        return [_described(name) for name in (*packaged_names(), *DATASETS)]
    if get not in (*DATASETS, *_SETS, *packaged_names()):
        raise unknown_name("suite", get, [*_SETS, *DATASETS])
    names = _SETS.get(get, [get])
    for name in names:
        if name in DATASETS and not downloads.is_intact(name, dataset_folder(name)):
            _download(name, mirror, verify)
    return list(map(_described, names))


def _download(name: str, mirror: str | None, verify: bool) -> None:
    log.info(f"Downloading {name}: {DATASETS[name].title}")
    try:
        with downloads.draft_folder() as scratch:
            (draft := Path(scratch, "new")).mkdir()
            folder = downloads.download(name, draft, mirror, verify)
            open_suite(folder)
            downloads.install(folder, name, scrap=Path(scratch, "old"))
    except OSError as error:
        raise InputError(f"{dataset_folder(name)} cannot be written ({error.strerror}).") from None


def _described(name: str) -> NamedSuite:
    if name not in DATASETS:
        return NamedSuite(name, "In the package; model-written", str(PACKAGED / name))
    folder = dataset_folder(name)
    return NamedSuite(name, DATASETS[name].title, str(folder) if folder.is_dir() else None)
