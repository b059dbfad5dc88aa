"""Writes some of a suite's tasks as a new suite, with the files that belong to them."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from toolgauge.core.errors import InputError, log
from toolgauge.core.suite import Suite
from toolgauge.formats.files import read_bytes, write_atomically
from toolgauge.formats.gta import SUITE_VERSION
from toolgauge.formats.records import fold_keys, read_json
from toolgauge.formats.taskbench import write_taskbench

_COMPANIONS = ("graph_desc.json", "alignment_ids.json", "toolmeta.json")


def require_empty(folder: Path) -> None:
    try:
        taken = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    except OSError as error:
        raise InputError(f"{folder} cannot be used ({error.strerror}).") from None
    if taken:
        raise InputError(
            f"{folder} exists and is not an empty folder. Name a new one, so that nothing is lost."
        )


def write_subset(suite: Suite, ids: Collection[str], folder: Path, about: dict[str, Any]) -> None:
    """`about` is added to what the suite says of its origin."""
    kept = replace(suite, tasks=tuple(t for t in suite.tasks if t.id in ids), about=suite.about | about)
    source = suite.root or Path()
    _copy((name for name in _COMPANIONS if (source / name).is_file()), source, folder)
    if suite.kind != "agent":
        write_taskbench(kept, folder)
        return
    for task in kept.tasks:
        made = (image for turn in task.turns if turn.result for image in turn.result.images)
        _copy((*task.files, *(image for image in made if (source / image).is_file())), source, folder)
    dataset = source / "dataset.json"
    entries = read_json(dataset)
    in_order = zip(suite.tasks, entries.values() if isinstance(entries, dict) else entries, strict=True)
    rows = {task.id: fields for task, fields in in_order if task.id in ids}
    for task in kept.tasks:
        asked = next(m for m in fold_keys(rows[task.id])["dialogs"] if m.get("role") == "user")
        asked["content"] = task.request
    for name, document in (
        ("suite.json", {"version": SUITE_VERSION, "about": kept.about}),
        (dataset.name, rows),
    ):
        write_atomically(folder / name, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _copy(names: Iterable[str], source: Path, folder: Path) -> None:
    for name in names:
        inside = all((root / name).resolve().is_relative_to(root.resolve()) for root in (source, folder))
        if inside and (source / name).is_file():
            write_atomically(folder / name, read_bytes(source / name))
        else:
            log.warning(f"{name} is not a file inside {source}, so it is not copied.")
