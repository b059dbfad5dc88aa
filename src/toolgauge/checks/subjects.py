"""Whom a reply gives a value for, held against the records that the tools returned."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from toolgauge.checks.mentions import Mention, Statement
from toolgauge.checks.rivals import records_of
from toolgauge.checks.values import comparable

_BESIDE = frozenset(("than", "like", "unlike", "as", "with", "also", "not", "after", "before"))
_MOST_NAMES = 2000


class Subjects:
    def __init__(self, reply: Statement, request: Statement, results: Sequence[Any]) -> None:
        self._reply, self._request = reply, request
        self._sources = [list(records_of(result)) for result in results]
        self._records = [record for source in self._sources for record in source]

    def knows(self, *words: str) -> bool:
        """Whether the request, or one record, has all these words."""
        return any(known.issuperset(words) for known in self._words)

    @cached_property
    def _words(self) -> list[set[str]]:
        texts = (" ".join((*record, *record.values())).casefold() for record in self._records)
        return [set(self._request.texts), *(set(re.findall(r"[^\W_]+", text)) for text in texts)]

    def _holding(self, values: Sequence[str]) -> list[dict[str, str]]:
        wanted = set(map(comparable, values))
        return [each for each in self._records if not wanted.isdisjoint(map(comparable, each.values()))]

    def stranger(self, group: Sequence[str], ours: Sequence[Mention]) -> tuple[str, bool] | None:
        """The other subject that each mention is said of, and whether the records show that to be wrong."""
        asked, others = self._names(group)
        if not asked:
            return None
        holders = {value for record in self._holding(group) for value in record.values()}
        named = [m for name in asked for m in self._reply.find(name)]
        strangers = [
            m
            for name in others - holders
            for m in self._reply.find(name)
            if self._reply.at(m.start - 1) not in _BESIDE and self._reply.is_name(m.start)
        ]
        found = []
        for mention in ours:
            near = self._near(mention)
            other = next((m.value for m in strangers if m.start in near), None)
            if other is None or any(m.start in near for m in named):
                return None
            found.append(other)
        return found[0], not holders.isdisjoint(asked)

    def _names(self, group: Sequence[str]) -> tuple[set[str], set[str]]:
        """The names that the request takes from the records, and the other values of their fields."""
        fields: dict[str, dict[str, None]] = defaultdict(dict)
        for record in self._records:
            for field, value in record.items():
                if isinstance(comparable(value), str) and len(fields[field]) < _MOST_NAMES:
                    fields[field][value] = None
        request, answers = self._request, set(map(comparable, group))
        asked: set[str] = set()
        others: set[str] = set()
        for values in fields.values():
            own = {value for value in values if any(request.is_name(m.start) for m in request.find(value))}
            if own and answers.isdisjoint(map(comparable, values)):
                asked |= own
                others |= values.keys()
        return asked, others - asked

    def is_of_an_unknown(self, mention: Mention) -> bool:
        """ "Luna weighs 4 kg", where the request names Rex, the reply does not, and no record has Luna."""
        reply, request = self._reply, self._request
        names = [request.texts[n] for n in range(1, len(request.texts)) if request.is_name(n)]
        if not names or any(name in reply.texts for name in names):
            return False
        return any(
            reply.is_name(n)
            and reply.stems[n] not in request.stems
            and not self.knows(reply.texts[n], *names)
            and (reply.at(n + 1) in ("'", "has") or (reply.stems[n + 1] or "") in request.stems)
            for n in range(reply.clause(mention).start, mention.start)
        )

    def are_swapped(self, a: Sequence[Mention], b: Sequence[Mention]) -> bool:
        """Whether two answers each stand by the words that the records give to the other."""
        first, second = self._labels(a[0].value), self._labels(b[0].value)
        return self._are_crossed(a, b, first - second, second - first)

    def are_out_of_order(self, a: Sequence[Mention], b: Sequence[Mention]) -> bool:
        """Where the records do not tell: whether the earlier answer stands by the later part of the request."""
        if self._labels(a[0].value) != self._labels(b[0].value):
            return False
        first, second = self._said(a[0]), self._said(b[0])
        asked = [stem for stem in self._request.stems if stem in first ^ second]
        return bool(asked) and asked[0] in second and asked[-1] in first

    def _are_crossed(
        self, a: Sequence[Mention], b: Sequence[Mention], of_a: set[str], of_b: set[str]
    ) -> bool:
        if not (of_a and of_b):
            return False
        last = max(a[0], b[0])
        if (
            len(a) == len(b) == 1
            and "respectively" in self._reply.texts[last.end : self._reply.sentence(last).stop]
        ):
            stems = [
                stem for n in self._reply.sentence(a[0]) if (stem := self._reply.stems[n]) in of_a | of_b
            ]
            return bool(stems) and (stems[0] in of_a) != (a[0] < b[0])
        return all(
            self._said(mention) & theirs and not self._said(mention) & own
            for mentions, own, theirs in ((a, of_a, of_b), (b, of_b, of_a))
            for mention in mentions
        )

    def _labels(self, value: str) -> set[str]:
        """The request's words that go with a value in the records."""
        words = " , ".join(dict.fromkeys(self._beside(value))).replace("_", " ")[:2000]
        return {stem for stem in Statement(words, self._request.language).stems if stem} & {
            *self._request.stems
        }

    def _beside(self, value: str) -> Iterator[str]:
        """Its field, the rest of its record, and whatever occurs just so many times."""
        wanted = comparable(value)
        for record in self._holding([value]):
            yield from (field if comparable(each) == wanted else each for field, each in record.items())
        for source in self._sources:
            counts = Counter(pair for record in source for pair in record.items())
            kinds = Counter(field for field, _ in counts)
            # A field in which nothing recurs holds names, which nobody counts.
            yield from (
                each for (field, each), n in counts.items() if n == wanted and kinds[field] < len(source)
            )

    def _near(self, mention: Mention) -> range:
        """Its row or its clause, with a bracket that follows it: "Ann (sales)"."""
        reply = self._reply
        if reply.line(mention)[0] == "|":
            return reply.row(mention)
        clause = reply.clause(mention)
        if reply.at(mention.end) == "(":
            return range(clause.start, reply.clause(Mention(mention.end + 1, mention.end + 2, "")).stop)
        return clause

    def _said(self, mention: Mention) -> set[str]:
        around = (n for n in self._near(mention) if not mention.start <= n < mention.end)
        return {stem for n in around if (stem := self._reply.stems[n])}
