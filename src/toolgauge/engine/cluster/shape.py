"""How many workers a cluster gets, and what each asks for."""

import math
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from toolgauge.core.errors import InputError

MAX_WORKERS = 2_000


class Resources(NamedTuple):
    cpus: float
    gpus: float

    def __str__(self) -> str:
        cpus = counted(self.cpus, "CPU")
        return f"{cpus} and {counted(self.gpus, 'GPU')}" if self.gpus else cpus

    def room_in(self, nodes: Sequence["Resources"]) -> int:
        """How many workers of this size the nodes can hold."""
        return sum(self._room_in(node) for node in nodes)

    def _room_in(self, node: "Resources") -> int:
        by_cpus = _times(self.cpus, node.cpus)
        if not self.gpus:
            return by_cpus
        # A share of a GPU cannot straddle two of them.
        by_gpus = int(node.gpus) * _times(self.gpus, 1) if self.gpus < 1 else _times(self.gpus, node.gpus)
        return min(by_cpus, by_gpus)


class Shape(NamedTuple):
    workers: int
    each: Resources


class Wishes(NamedTuple):
    """The user's choices. None leaves one to the cluster's nodes."""

    workers: int | None = None
    cpus: float | None = None
    gpus: float | None = None

    def check(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise InputError(f"--ray-workers must be from 1 to {MAX_WORKERS:,}.")
        if self.cpus is not None and not _is_amount(self.cpus):
            raise InputError("--ray-cpus must be a whole number above 0, or a share from 0.01 to 1.")
        if self.gpus and not _is_amount(self.gpus):
            raise InputError("--ray-gpus must be a whole number, or a share from 0.01 to 1.")

    def shape_on(self, nodes: Sequence[Resources]) -> Shape:
        """By default a worker has one GPU or, in a cluster without any, one node."""
        nodes = [node for node in nodes if node.cpus]
        gpus = float(any(node.gpus for node in nodes)) if self.gpus is None else self.gpus
        each = Resources(self.cpus or _fair_cpus(nodes, gpus), gpus)
        # With a number of workers named, an autoscaler may still bring the nodes.
        if not (workers := self.workers or min(each.room_in(nodes), MAX_WORKERS)):
            largest = (
                f"The largest has {max(nodes, key=lambda node: node[::-1])}" if nodes else "None has a CPU"
            )
            raise InputError(
                f"No node of the Ray cluster can hold a worker with {each}. {largest}. Change --ray-cpus or "
                "--ray-gpus, or give --ray-workers to wait for more nodes."
            )
        return Shape(workers, each)


def counted(number: float, noun: str) -> str:
    return f"{number:,g} {noun}{'s' * (number != 1)}"


def _fair_cpus(nodes: Sequence[Resources], gpus: float) -> float:
    if not gpus:
        sizes = [node.cpus for node in nodes] or [1]
        # A small head node must not cut large nodes into many workers, each with a copy of the model.
        return min(size for size in sizes if size >= median_high(sizes) / 2)
    share = min((node.cpus * gpus / node.gpus for node in nodes if node.gpus >= gpus), default=1)
    return math.floor(share) or max(math.floor(share * 100) / 100, 0.01)


def _is_amount(amount: float) -> bool:
    return 0.01 <= amount <= 1 or (amount > 1 and float(amount).is_integer())


def _times(part: float, whole: float) -> int:
    return int(whole / part + 1e-9)
