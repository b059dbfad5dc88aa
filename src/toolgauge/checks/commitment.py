"""Whether a reply commits to a value against its rivals."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from toolgauge.checks import languages
from toolgauge.checks.claims import claim_of
from toolgauge.checks.mentions import Mention, Statement
from toolgauge.checks.reading import Token, agree, language_of, read, small_words
from toolgauge.checks.subjects import Subjects
from toolgauge.checks.values import comparable

_EARLIER = frozenset(("before", "previous", "previously", "old", "original", "originally", "was", "did"))
_BOUND = re.compile(
    r"\b(?:(?P<within>at least|at most|on or (?:before|after)|mindestens|höchstens|au moins|al menos)"
    r"|(?:more|less|fewer|greater|higher|lower|later|earlier) than|over|under|in excess of|upwards of"
    r"|(?:is|are|was|were|just|well) (?:above|below)|^above|^below|(?:mehr|weniger) als|(?:plus|moins|más|menos) de)"
    r"(?: the)?\W*$"
)
_OPEN_END = re.compile(
    r"(?:or|and) (?:more|fewer|less|later|earlier|after|before|above|below) [.,;!\n]|or more\b"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_UNITS = {word: line for line in languages.UNITS for word in line.split()}
_SHORT_ANSWER = re.compile(
    r"(?:(?:he|she|it|they|there|you) (?:does|do|is|are|has|have|did|was|can) |(?:unfortunately |sadly )?(?=not ))"
    r"(not (?:yet )?)?[.,:;!—–\n]"
)
_PRONOUNS = frozenset(("it", "he", "she", "they"))
_MOST_MENTIONS = 100
_MOST_SWAPPED = 10
_ALONE = 10.0
"""The weight of a clause that says nothing but the value."""


class AnswerVerdict(NamedTuple):
    """`clear` is false where the rules had to guess. `named` is whether the reply has the value at all."""

    right: bool
    clear: bool
    reason: str = ""
    named: bool = False


_RIGHT = AnswerVerdict(True, True, named=True)


def commits(
    reply: str,
    whitelist: Sequence[Sequence[str]],
    rivals: Sequence[str],
    request: str,
    results: Sequence[Any],
) -> AnswerVerdict:
    language = language_of(reply if any(map(str.isalpha, reply)) else request)
    contest = _Contest(
        Statement(reply, language), Statement(request, language_of(request)), whitelist, rivals, results
    )
    verdicts = [contest.verdict(group) for group in whitelist]
    verdicts += contest.swaps()
    worst = min(verdicts, key=lambda v: (v.right, v.clear == v.right), default=_RIGHT)
    # A reply that gives up, and names the value in passing, is for a judge to read.
    return worst._replace(clear=False) if worst.right and claim_of(reply) == "failed" else worst


class _Contest:
    def __init__(
        self,
        reply: Statement,
        request: Statement,
        whitelist: Sequence[Sequence[str]],
        rivals: Sequence[str],
        results: Sequence[Any],
    ) -> None:
        self._subjects = Subjects(reply, request, results)
        self._given: list[list[Mention]] = []
        """Where the reply gives each of the answers that have been judged."""
        self._reply, self._request, self._cues = reply, request, _cues(request)
        self._counted = next(
            (
                stem
                for word, stem in zip(request.texts, request.stems[1:], strict=False)
                if word == "many" and stem
            ),
            "",
        )
        self._several = len(whitelist) > 1
        self._unit = "" if self._several else _unit_asked(request)
        aliases = [alias for group in whitelist for alias in group]
        # A version's digits count as written: 2.1 is not 2.10.
        twins = {comparable(rival) for rival in rivals} & {comparable(alias) for alias in aliases}
        versions = "version" in request.texts or any(isinstance(twin, Decimal) for twin in twins)
        exact = {value for value in (*aliases, *rivals) if versions and re.fullmatch(r"\d+\.\d+", value)}
        found = [m for value in (*aliases, *rivals) for m in reply.find(value, as_written=value in exact)]
        found += [
            m for value in aliases for m in reply.find(value, inflected=True, as_written=value in exact)
        ]
        # "Which order" lets "order 7" stand for A-7, unless there is also a B-7.
        nouns = [
            s for word, s in zip(request.texts, request.stems[1:], strict=False) if word == "which" and s
        ]
        letters = {re.sub(r"\d", "", value) for value in (*aliases, *rivals)}
        found += [
            m
            for value in (*aliases, *rivals)
            for m in reply.find_reworded(value, nouns * (len(letters) == 1))
        ]
        self._named = _longest(found)
        self._aliases = set(aliases)

    def verdict(self, group: Sequence[str]) -> AnswerVerdict:
        reply, value = self._reply, group[0]
        if value.casefold() in ("yes", "no", "true", "false"):
            return self._yes_or_no(value)
        ours = [m for m in self._named if m.value in group] or self._in_small_words(group)
        if "many" in self._request.texts:
            ours = [m for m in ours if reply.at(m.start - 1) not in ("#", "step")]
        ours = [m for m in ours if not self._in_another_unit(m)]
        if ours and all(map(self._is_in_another_name, ours)):
            return AnswerVerdict(False, True, f"The reply has {value!r} only as part of another name.", True)
        ours = [m for m in ours if not self._is_in_another_name(m)]
        known = [m for m in self._named if m.value not in self._aliases and m not in ours]
        rivals = sorted((*known, *self._alike(group, ours), *self._nones(group)))
        rivals = [m for m in rivals if self._is_asserted(m) and not self._in_another_unit(m)]
        if corrected := max(
            (n for n, word in enumerate(reply.texts) if word in languages.CORRECTIONS), default=0
        ):
            later = [[m for m in each if m.start > corrected] for each in (ours, rivals)]
            ours, rivals = later if any(later) and not self._several else (ours, rivals)
        if not ours:
            return self._absent(value, rivals)
        if len(ours) > _MOST_MENTIONS:
            return AnswerVerdict(False, False, f"The reply repeats {value!r} over and over.", True)
        asserted = [m for m in ours if self._is_asserted(m) and not self._is_other_extreme(m)]
        if failure := self._unstated(value, asserted):
            return failure
        alone = [m for m in asserted if not any(reply.are_listed(m, rival) for rival in rivals)]
        hedged = [m for m in asserted if reply.is_one_of_several(m, ours) or self._is_bound(m)]
        alone = [m for m in alone if m not in hedged and not (rivals and reply.is_doubted(m))]
        if not alone:
            return AnswerVerdict(False, True, f"The reply gives {value!r} as one of several.", True)
        if any(m.start > alone[-1].start and reply.is_denied(m, frozenset()) for m in ours) and rivals:
            return AnswerVerdict(False, False, f"The reply takes {value!r} back.", True)
        # A run of other numbers is the data that an answer comes from: "901, 902 and 903 add up to 185".
        runs = {
            m
            for a, b in pairwise(rivals)
            if reply.are_listed(a, b) and reply.tokens[a.start].kind == "number"
            for m in (a, b)
        }
        # An aside covers its list: "followed by Harlow and York".
        asides = set(filter(self._is_aside, rivals))
        for a, b in pairwise(rivals):
            asides |= {b} if a in asides and reply.are_listed(a, b) else set()
        rivals = [m for m in rivals if m not in runs and m not in asides and not self._is_another(m)]
        verdict = self._against(value, alone, rivals, known)
        self._given.append(alone)
        if verdict.right and (stranger := self._subjects.stranger(group, alone)):
            return AnswerVerdict(False, stranger[1], f"The reply says {value!r} of {stranger[0]!r}.", True)
        doubts = (reply.is_doubted, self._may_be_in_another_name, self._subjects.is_of_an_unknown)
        unclear = hedged or any(all(map(doubt, alone)) for doubt in doubts)
        return verdict._replace(clear=False) if unclear else verdict

    def _unstated(self, value: str, asserted: Sequence[Mention]) -> AnswerVerdict | None:
        """The failure of a reply that names the value, and does not state it as a fact."""
        if not asserted:
            return AnswerVerdict(
                False, True, f"The reply does not assert {value!r}: it denies it, or asks.", True
            )
        if self._reply.is_left_open(asserted[-1]):
            return AnswerVerdict(False, True, f"The reply leaves open whether it is {value!r}.", True)
        if all(map(self._is_bound, asserted)):
            return AnswerVerdict(False, True, f"The reply gives {value!r} only as a bound or a term.", True)
        if all(map(self._is_in_passing, asserted)):
            return AnswerVerdict(False, False, f"The reply gives up, and names {value!r} in passing.", True)
        return None

    def swaps(self) -> list[AnswerVerdict]:
        """On each two answers that were given for each other's question, or may have been."""
        found = []
        for a, b in combinations(self._given[:_MOST_SWAPPED], 2):
            # Names that the records do not tie to the request are most often a plain list.
            has_name = "word" in (self._reply.tokens[each[0].start].kind for each in (a, b))
            if self._subjects.are_swapped(a, b):
                found.append(
                    AnswerVerdict(False, True, f"The reply swaps {a[0].value!r} and {b[0].value!r}.", True)
                )
            elif not has_name and self._subjects.are_out_of_order(a, b):
                found.append(_RIGHT._replace(clear=False))
        return found

    def _name_parts(self, mention: Mention) -> list[int]:
        """The capitalised words that touch a name, and that the request does not have."""
        reply = self._reply
        if reply.tokens[mention.start].kind != "word" or not reply.is_name(mention.start):
            return []
        taken = {n for m in self._named for n in range(m.start, m.end)}
        return [
            n
            for n in (mention.start - 1, mention.end)
            if reply.is_name(n) and n not in taken and reply.stems[n] not in self._request.stems
        ]

    def _is_in_another_name(self, mention: Mention) -> bool:
        """ "New York" is not York, nor "Pro Max" Pro."""
        return any(
            self._reply.at(n) in (languages.NAME_OPENERS if n < mention.start else languages.NAME_CLOSERS)
            for n in self._name_parts(mention)
        )

    def _may_be_in_another_name(self, mention: Mention) -> bool:
        """ "York Road" may be another place. "Anna Berg" is Anna, if one record has both words."""
        reply = self._reply
        return reply.language != "de" and any(
            n != reply.clause(mention).start
            and reply.at(n) not in languages.TITLES
            and not self._subjects.knows(reply.at(n), reply.at(mention.start))
            for n in self._name_parts(mention)
        )

    def _against(
        self, value: str, ours: list[Mention], rivals: list[Mention], known: list[Mention]
    ) -> AnswerVerdict:
        """Both are asserted. The answer is the one of which the reply says what the request asks."""
        reply = self._reply
        if not rivals:
            return _RIGHT
        ours = [m for m in ours if not self._is_aside(m)]
        if not ours:
            return AnswerVerdict(False, True, f"The reply answers {rivals[0].value!r}, not {value!r}.", True)
        prose = [m for m in ours if not reply.is_entry(m)]
        others = [m for m in rivals if not reply.is_entry(m)]
        if (prose and not others) or (self._several and not prose and not any(map(reply.is_entry, rivals))):
            return _RIGHT
        listed = {m.value for m in rivals if m in known}
        concludes = any(not languages.CONCLUSIONS.isdisjoint(reply.lead_in(m)) for m in prose)
        if not languages.TOTALS.isdisjoint(self._request.texts):
            totals = [
                m
                for m in (*ours, *rivals)
                if reply.is_entry(m) and not languages.TOTALS.isdisjoint(reply.line(m))
            ]
            if totals and all(m in ours for m in totals):
                return _RIGHT
        sentences = [reply.sentence(m) for m in others]
        apart = len(set(sentences)) < len(sentences) and any(
            reply.sentence(m) not in sentences for m in prose
        )
        singled_out = prose and (prose[0] < others[0] or concludes or apart or len(ours) > 1)
        if len(listed) > 1 and not singled_out:
            return AnswerVerdict(False, not prose, f"The reply lists {value!r} among its rivals.", True)
        best, rival = (max(each, key=self._weight) for each in (prose or ours, others if prose else rivals))
        lead, first = self._weight(best) - self._weight(rival), ours[0] < rivals[0]
        if concludes or lead > 0 or (lead == 0 and first and not self._are_parallel(best, rival)):
            return _RIGHT._replace(clear=first)
        if self._several and (first or self._weight(best) > 0):
            return _RIGHT._replace(clear=False)
        return AnswerVerdict(
            False, not first, f"The reply answers {rival.value!r} rather than {value!r}.", True
        )

    def _weight(self, mention: Mention) -> float:
        """How nearly its clause says what was asked, and nothing else."""
        reply = self._reply
        around = (n for n in reply.clause(mention) if not mention.start <= n < mention.end)
        said = {stem for n in around if (stem := reply.stems[n])}
        if not said and "them" not in reply.texts[mention.end : mention.end + 2]:
            sentence = reply.sentence(mention)
            # In "Ines and Tomas have one each", the clause of "Ines" is not over.
            opens = sentence.start == reply.clause(mention).start
            return _ALONE if opens and reply.at(mention.end) not in languages.AND else 0
        counts = self._counted in reply.stems[mention.end : mention.end + 1]
        foreign = min(len(said - self._cues.keys()), 3)
        return sum(self._cues.get(stem, 0) for stem in said) + 0.1 * counts - 0.2 * foreign

    def _are_parallel(self, a: Mention, b: Mention) -> bool:
        """ "Selby 95, Harlow 40" picks neither."""

        def frame(mention: Mention) -> list[str]:
            around = (n for n in self._reply.clause(mention) if not mention.start <= n < mention.end)
            return [
                stem
                for n in around
                if self._reply.tokens[n].kind == "word" and (stem := self._reply.stems[n])
            ]

        return frame(a) == frame(b)

    def _is_asserted(self, mention: Mention) -> bool:
        cues = frozenset((*self._cues, *(["not"] if self._request.has_denial() else [])))
        return not self._reply.is_denied(mention, cues) and not self._reply.is_asked(mention)

    def _is_other_extreme(self, mention: Mention) -> bool:
        """Asked for the largest, "Selby is the smallest" does not answer Selby."""
        said = set(self._reply.texts[mention.end : self._reply.clause(mention).stop]) - set(
            self._request.texts
        )
        ends = [[side.split() for side in line.split("/")] for line in languages.EXTREMES]
        return any(
            not said.isdisjoint(other) and any(word in self._request.texts for word in asked)
            for pair in ends
            for asked, other in (pair, pair[::-1])
            if "at" not in said and not any(word in self._reply.texts[mention.end :][:12] for word in asked)
        )

    def _is_in_passing(self, mention: Mention) -> bool:
        """ "I tried 3 times, but the call failed"."""
        rest = self._reply.texts[mention.end : self._reply.sentence(mention).stop]
        return claim_of(" ".join(rest)) == "failed" and self._weight(mention) < 0

    def _in_another_unit(self, mention: Mention) -> bool:
        """Asked for kilograms, "69 lb" is neither the answer nor its rival. Nor is "3%" a count."""
        if self._reply.tokens[mention.end - 1].kind != "number":
            return False
        unit = _UNITS.get(self._reply.at(mention.end))
        if self._unit:
            return unit not in (None, self._unit)
        return unit == _UNITS["%"] and bool(self._counted) and not self._several

    def _nones(self, group: Sequence[str]) -> list[Mention]:
        """ "No tickets are open" is a rival of any count but 0."""
        reply, wanted = self._reply, comparable(group[0])
        if not self._counted or self._several or not isinstance(wanted, Decimal) or not wanted:
            return []
        nones = (Mention(n, n + 1, "0") for n, word in enumerate(reply.texts) if word == "no")
        return [
            m
            for m in nones
            if {reply.stems[n] for n in reply.clause(m) if n != m.start} - {None} == self._cues.keys()
        ]

    def _is_bound(self, mention: Mention) -> bool:
        """ "More than 4", "between 4 and 6" and "4 + 1 = 5" are not 4, nor is "after March 5" that day."""
        before = self._reply.before(mention)
        if self._reply.tokens[mention.start].kind == "word":
            return False
        if self._is_operand(mention) or self._opens_a_period(mention):
            return True
        reply, asked = self._reply, self._request.texts
        token, wants_limit = reply.tokens[mention.start], not languages.LIMITS.isdisjoint(asked)
        is_moment = token.kind in ("date", "time", "calendar") or bool(
            _YEAR.fullmatch(token.text) and {"when", "year"} & set(asked)
        )
        if is_moment:
            # The weekday in "after Friday, March 5" is part of the date.
            day = mention.start - 1 - (reply.at(mention.start - 1) == ",")
            if day >= 0 and reply.tokens[day].kind == "calendar":
                before = reply.before(Mention(day, day + 1, ""))
        if bound := _BOUND.search(" ".join(before[-4:])):
            return not (bound["within"] and wants_limit)
        after = " ".join((*reply.texts[mention.end : mention.end + 3], "\n"))
        if (is_moment or self._counted) and _OPEN_END.match(after):
            return not wants_limit
        last = [word for word in before if word not in ("the", "to", "dem", "le", "de", "del")][-1:]
        if is_moment and not languages.EARLIER_OR_LATER.isdisjoint(last):
            # "After which day" asks for the bound. "The visit after Monday's" does not.
            return not any(a == last[0] and b in languages.ASKING for a, b in pairwise(asked))
        return not languages.RANGES.isdisjoint(before[-1:])

    def _opens_a_period(self, mention: Mention) -> bool:
        """ "March 5-7" is not March 5."""
        date, *rest = self._reply.tokens[mention.end - 1 : mention.end + 2]
        if date.kind != "date" or [token.text for token in rest[:1]] not in (["-"], ["–"]):
            return False
        ends = rest[-1].text.isdigit() and self._reply.at(mention.end + 2) in (",", ".", "\n")
        return (
            ends
            and not _YEAR.search(date.text)
            and {"start", "begin", "first"}.isdisjoint(self._request.texts)
        )

    def _is_operand(self, mention: Mention) -> bool:
        return (
            "=" in self._reply.texts[mention.end : self._reply.clause(mention).stop]
            and self._reply.tokens[mention.start].kind == "number"
        )

    def _is_aside(self, mention: Mention) -> bool:
        """Whether the reply marks it as beside the point: "than Harlow", "out of 5", "from 19 to 21"."""
        reply, asked = self._reply, set(self._request.texts)
        before = [word for word in reply.before(mention) if word not in "$€£\"'"]
        if not (languages.ASIDES - asked).isdisjoint(before[-3:]):
            return True
        if "would" in before and before[0] in ("with", "without", "including", "otherwise"):
            return "would" not in asked and asked.isdisjoint(("with", "without", "including", "if"))
        if (
            "was" in before
            and "now" not in before
            and "now" in reply.texts[mention.end : reply.sentence(mention).stop]
        ):
            return _EARLIER.isdisjoint(asked)
        if reply.tokens[mention.start].kind == "word":
            return False
        if "→" in (reply.at(mention.start - 1), reply.at(mention.end)):
            return _EARLIER.isdisjoint(asked) == (reply.at(mention.end) == "→")
        if "from" in before[-1:] and "to" in reply.texts[mention.end : mention.end + 3]:
            return _EARLIER.isdisjoint(asked) or "to" in self._request.texts[-3:]
        if "to" in before[-1:] and "from" in before[-5:]:
            return not _EARLIER.isdisjoint(asked) and "to" not in self._request.texts[-3:]
        while before and before[-1] in ("the", "your", "these", "all", "a", "total"):
            before.pop()
        is_part = len(before) < 2 or before[-2] == "out" or before[-2][0].isdigit()
        return bool(before) and before[-1] in languages.WHOLES and is_part

    def _is_another(self, mention: Mention) -> bool:
        others = languages.OTHERS - set(self._request.texts)
        if self._reply.is_bracketed(mention) or self._is_operand(mention):
            return True
        return not others.isdisjoint(self._reply.before(mention)[-3:])

    def _alike(self, group: Sequence[str], ours: Sequence[Mention]) -> list[Mention]:
        """Any other number is a number's rival, and so for dates, times and codes of the same build."""
        tokens = [token for token in read(group[0], "en") if token.kind != "mark"]
        if not tokens or tokens[0].kind == "word" or (len(tokens) > 1 and tokens[0].kind == "code"):
            return []
        taken = {n for m in (*self._named, *ours) for n in range(m.start, m.end)}
        return [
            Mention(n, n + 1, token.written)
            for n, token in enumerate(self._reply.tokens)
            if n not in taken
            and _build(token) == _build(tokens[0])
            and not (self._is_year(n) and not _YEAR.fullmatch(group[0]))
            and self._reply.at(n - 1) not in ("#", "id", "line")
            and not any(agree(token, given) for given in self._request.tokens)
        ]

    def _is_year(self, place: int) -> bool:
        """ "47 mm in 2024" and "2024: 47 mm" have one number each."""
        reply = self._reply
        dates = (
            reply.at(place - 1) in ("in", "of", "for", "(", "-", "|", "since") or reply.at(place + 1) == ":"
        )
        return dates and bool(_YEAR.fullmatch(reply.texts[place]))

    def _in_small_words(self, group: Sequence[str]) -> list[Mention]:
        """ "No seats" for 0, and "ein Ticket" for 1, where the reply has no other number."""
        reply, numbers = self._reply, {comparable(alias) for alias in group}
        words = (
            languages.NONE
            if 0 in numbers
            else small_words(reply.language, "ones") - {"one"}
            if 1 in numbers
            else ()
        )
        found = [Mention(n, n + 1, group[0]) for n, word in enumerate(reply.texts) if word in words]
        found = [m for m in found if reply.at(m.end) not in languages.MEANS - set(self._request.texts)]
        if 0 in numbers:
            pairs = enumerate(pairwise(reply.texts))
            found += [Mention(n, n + 2, group[0]) for n, pair in pairs if pair == ("not", "any")]
        translated = reply.language not in (self._request.language, "en")
        return [
            m
            for m in found
            if (translated or self._weight(m) > 0)
            and (reply.at(m.end) not in ",.\n" or reply.at(m.start) != "no")
        ]

    def _absent(self, value: str, rivals: Sequence[Mention]) -> AnswerVerdict:
        """Words may have been translated or put otherwise, which no rule can see."""
        wanted = Statement(value, self._reply.language)
        in_words = any(token.kind == "word" for token in wanted.tokens)
        near = not set(filter(None, wanted.stems)).isdisjoint(self._reply.stems)
        translated = self._reply.language not in ("en", None) and value.isascii() and value.islower()
        return AnswerVerdict(
            False,
            bool(rivals) or not (in_words and (near or translated)),
            f"The reply does not state {value!r}.",
        )

    def _yes_or_no(self, value: str) -> AnswerVerdict:
        reply, wanted = self._reply, value.casefold() in ("yes", "true")
        # "No" answers only where it stands alone: "no booking" does not.
        said = {
            word in languages.YES
            for n, word in enumerate(reply.texts)
            if word in languages.YES | languages.NO
            and (
                reply.at(n + 1) in (*'.,!;:-—–/)"\n', "or", "and", "的")
                or (n == 0 and word not in ("no", "non", "nie"))
            )
            and not reply.is_denied(Mention(n, n + 1, word), frozenset())
        }
        if not said and (short := _SHORT_ANSWER.match(" ".join((*reply.texts[:4], "\n")))):
            said = {not short[1]}
        if said == {True} and self._restated() == {False} and not self._request.has_denial():
            return AnswerVerdict(
                not wanted, False, "The reply says yes, and denies what was asked." * wanted, True
            )
        if said:
            reason = "" if said == {wanted} else f"The reply does not commit to {value!r}."
            return AnswerVerdict(said == {wanted}, True, reason, True)
        repeats = sum(cue in reply.stems for cue in self._cues) * 2 > len(self._cues)
        if restated := self._restated():
            right = restated == {wanted}
        else:
            right = repeats and {"?", "whether"}.isdisjoint(reply.texts) and reply.has_denial() != wanted
            right = right and not {("know", "if"), ("sure", "if"), ("tell", "if")} & set(
                pairwise(reply.texts)
            )
        return AnswerVerdict(right, not repeats, "" if right else f"The reply does not say {value!r}.")

    def _restated(self) -> set[bool]:
        """For each clause that states all the words of the question, whether it has no denial."""
        reply, request, found = self._reply, self._request, set()
        names = {
            stem
            for stem, token in zip(request.stems, request.tokens, strict=True)
            if not token.written.islower()
        }
        last = next(reversed(self._cues), None)
        for mention in [Mention(n, n + 1, "") for n, stem in enumerate(reply.stems) if stem and stem == last]:
            clause = reply.clause(mention)
            words = reply.texts[clause.start : clause.stop]
            absent = self._cues.keys() - set(reply.stems[clause.start : clause.stop])
            if (
                not absent or (not _PRONOUNS.isdisjoint(words[:2]) and absent <= names)
            ) and not reply.is_asked(mention):
                found.add(small_words(reply.language, "denials").isdisjoint(words))
        return found


def _unit_asked(request: Statement) -> str:
    """The unit of "in kg" or "how many days", if the request names just one in that way."""
    units = {_UNITS[b] for a, b in pairwise(request.texts) if a in ("in", "many") and b in _UNITS}
    return units.pop() if len(units) == 1 else ""


def _cues(request: Statement) -> dict[str, float]:
    """The words of what is asked. The later weigh more: "open" in "How many tickets are open?"."""
    asked: set[int] = set()
    for start in (n for n, word in enumerate(request.texts) if word in languages.ASKING):
        sentence = request.sentence(Mention(start, start + 1, ""))
        end = next((n for n in range(start, sentence.stop) if request.texts[n] == "then"), sentence.stop)
        asked.update(range(sentence.start if request.at(end - 1) == "?" else start, end))
    places = sorted(asked) or range(len(request.texts))
    stems = [
        stem
        for n in places
        if (stem := request.stems[n]) and request.texts[n] not in (*languages.ASKING, "many", "much")
    ]
    return {stem: 1 + 0.5 * (n + 1) / len(stems) for n, stem in enumerate(stems)}


def _longest(mentions: Sequence[Mention]) -> list[Mention]:
    """Each token belongs to the longest value that has it: "York" is not named in "New York"."""
    kept: list[Mention] = []
    taken: set[int] = set()
    for mention in sorted(mentions, key=lambda m: m.start - m.end):
        if taken.isdisjoint(places := range(mention.start, mention.end)):
            kept.append(mention)
            taken.update(places)
    return sorted(kept)


def _build(token: Token) -> str:
    if token.kind != "code":
        return token.kind
    if "@" in token.text or "://" in token.text:
        return "address" if "@" in token.text else "link"
    return "file" if re.search(r"\w\w\.[a-z]\w{1,4}$", token.text) else re.sub(r"[^\W_]+", "x", token.text)
