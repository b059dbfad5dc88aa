"""JUnit XML, for the test view of a CI service."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from toolgauge.analysis.gates import GateResult
from toolgauge.analysis.pairing import UNANSWERED
from toolgauge.core.scores import Attempt, Scorecard, Tally
from toolgauge.core.signature import signature_text
from toolgauge.reporting.exports.escaping import visible
from toolgauge.reporting.exports.findings import Findings

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_text(findings: Findings) -> str:
    """A test suite for each model. Its cases are the gates, or the tasks if there are no gates.

    Never both: a passed gate must not turn red over the tasks that every model gets wrong.
    """
    root = Element("testsuites", name="toolgauge")
    for card, label in zip(findings.cards, findings.comparison.models, strict=True):
        name = f"{card.suite.name}: {label}"
        suite = _child(root, "testsuite", name=name)
        _child(
            _child(suite, "properties"), "property", name="signature", value=signature_text(card.signature)
        )
        if findings.gates:
            suite.extend(_gate_case(gate, name) for gate in findings.gates if gate.model == label)
            if label in findings.comparison.incomplete:
                suite.append(case := _case("every task has a reply", name))
                _child(case, "error", message="The run is incomplete. Resume it.", type="incomplete")
        else:
            suite.extend(_task_cases(card, name))
    for group in (root, *root):
        for attribute, tag in _TOTALS.items():
            group.set(attribute, str(len(list(group.iter(tag)))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _gate_case(gate: GateResult, suite: str) -> Element:
    case = _case(gate.name, suite)
    details = "\n".join([gate.sentence, *gate.notes])
    if gate.status == "pass":
        _child(case, "system-out", details)
    elif gate.binding:
        tag = "failure" if gate.status == "fail" else "error"
        _child(case, tag, details, message=gate.sentence, type=gate.status)
    else:
        _child(case, "skipped", message=gate.sentence)
    return case


def _task_cases(card: Scorecard, suite: str) -> Iterator[Element]:
    requests = {task.id: task.request for task in card.suite.tasks}
    for attempt, tally in zip(card.attempts, card.tallies, strict=True):
        case = _case(
            f"task {attempt.task}" + (f", trial {attempt.trial + 1}" if card.trials > 1 else ""), suite
        )
        if attempt.outcome in UNANSWERED:
            _child(
                case, "error", requests[attempt.task], message=_fault(attempt, tally), type=attempt.outcome
            )
        elif tally.dropped or tally.passed is None:
            _child(case, "skipped", message=", ".join(tally.left_out) or "the task has no right or wrong")
        elif not tally.passed:
            _child(case, "failure", requests[attempt.task], message=_fault(attempt, tally), type="wrong")
        yield case


def _fault(attempt: Attempt, tally: Tally) -> str:
    if attempt.outcome != "ok":
        return f"{attempt.outcome}: {attempt.detail}" if attempt.detail else attempt.outcome
    return ", ".join(f"{kind} × {number}" for kind, number in tally.errors.items() if number) or "not solved"


def _case(name: str, suite: str) -> Element:
    return Element("testcase", name=visible(name), classname=visible(suite))


def _child(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    child = SubElement(parent, tag, {key: visible(value) for key, value in attributes.items()})
    child.text = visible(text) or None
    return child
