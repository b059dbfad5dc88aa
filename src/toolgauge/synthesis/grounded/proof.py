"""Runs a candidate's calls again, whole and with each change left out, before its request is paid for."""

from collections.abc import Sequence

import msgspec
import networkx

from toolgauge.core.errors import some
from toolgauge.formats.changes import Change
from toolgauge.synthesis.candidates import Verdict
from toolgauge.toolbox.world.copies import Copies, Observation

REPLAY, NEEDED = "replay", "needed"


class Proof(msgspec.Struct, frozen=True):
    """`order` holds the pairs of calls where the second goes differently without the first."""

    verdicts: tuple[Verdict, ...]
    change: Change = Change()
    order: tuple[tuple[int, int], ...] = ()


async def prove(copies: Copies, seen: Sequence[Observation]) -> Proof:
    def outcome(each: Observation) -> object:
        return copies.world.steady(each.result.text), each.result.failed, each.effect.entries()

    calls = [each.call for each in seen]
    again, change = await copies.replay(calls)
    if reason := _unsteadiness(
        seen, again, [outcome(a) == outcome(b) for a, b in zip(seen, again, strict=True)]
    ):
        return Proof((Verdict(REPLAY, False, reason),))
    order = networkx.DiGraph()
    for index in (index for index, each in enumerate(seen) if not each.only_reads):
        if index == len(seen) - 1 and change.entries():
            break
        others, without = await copies.replay([*calls[:index], *calls[index + 1 :]])
        if without.entries() == change.entries():
            reason = f"The world ends the same without {calls[index].name}."
            return Proof((Verdict(REPLAY, True), Verdict(NEEDED, False, reason)))
        later = range(index + 1, len(seen))
        order.add_edges_from((index, n) for n in later if outcome(seen[n]) != outcome(others[n - 1]))
    edges = tuple(sorted(networkx.transitive_reduction(order).edges))
    return Proof((Verdict(REPLAY, True), Verdict(NEEDED, True)), change, edges)


def _unsteadiness(
    seen: Sequence[Observation], again: Sequence[Observation], same: Sequence[bool]
) -> str | None:
    advice = "If that is a time or the like, mark it under volatile or ignore in the world file."
    if seen[0].effect.start != again[0].effect.start:
        return f"Two fresh copies start differently. {advice}"
    for first, second, agrees in zip(seen, again, same, strict=True):
        if not agrees:
            changed = {*first.effect.entries().items()} ^ {*second.effect.entries().items()}
            lines = {*first.result.text.splitlines()} ^ {*second.result.text.splitlines()}
            parts = sorted({name for name, _ in changed}) or sorted(repr(line[:80]) for line in lines)
            return f"On a fresh copy {first.call.name} goes differently: {some(parts, 2)}. {advice}"
    return None
