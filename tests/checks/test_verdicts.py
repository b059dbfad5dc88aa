import json
from pathlib import Path

import pytest
import yaml

from toolgauge.checks.answers import judge_answer
from toolgauge.checks.claims import asks_first, ends_with_question, is_false_report
from toolgauge.checks.rivals import rivals_of

LABELLED = Path(__file__).parents[2] / "benchmarks" / "replies" / "tuning.yaml"


@pytest.mark.parametrize(
    "case", yaml.safe_load(LABELLED.read_text("utf-8")), ids=lambda case: case["request"]
)
def test_labelled_replies(case):
    whitelist = [value if isinstance(value, list) else [value] for value in case["answer"]]
    replies = [*case["right"], *case["wrong"]]
    passed = [
        each for each in replies if judge_answer(each, whitelist, case["results"], case["request"]).right
    ]
    assert passed == case["right"]


@pytest.mark.parametrize(
    "source",
    [
        '[{"depot": "Selby", "n": 9}, {"depot": "Harlow", "n": 4}]',
        '{"depot": "Selby"}\n{"depot": "Harlow"}',
        {"db.json": {"stock": {"Selby": 9, "Harlow": 4}}},
        {"properties": {"depot": {"enum": ["Selby", "Harlow"]}}},
        "Harlow 40\nSelby 95",
        "1,Harlow,north\n2,Selby,south",
        "- Harlow: 40\n- Selby: 95",
        "depot: Harlow\nowner: Ines\ndepot: Selby",
    ],
)
def test_rivals_are_the_other_values_of_the_field(source):
    assert rivals_of([["selby"]], [source]) == ["Harlow"]


@pytest.mark.parametrize(
    ("asked", "answers", "result", "unclear", "clear"),
    [
        ("What does Rex weigh?", ["31.5"], "31.5", "Luna weighs 31.5", "He weighs 31.5"),
        ("What does Rex weigh?", ["31.5"], '{"pet": "Rex", "kg": 31.5}', "Luna's is 31.5", "Rex's is 31.5"),
        ("Where is it?", ["York"], "York", "It is in York Road.", "It is in York."),
        ("Who has it?", ["Anna"], '{"first": "Anna", "last": "Berg"}', "Anna Lind", "Anna Berg"),
        ("Rain in 2024, and in 2025?", ["83", "55"], "", "55 in 2024, 83 in 2025", "55 in 2025, 83 in 2024"),
    ],
)
def test_what_the_results_cannot_settle_is_unclear(asked, answers, result, unclear, clear):
    verdicts = [judge_answer(reply, [[a] for a in answers], [result], asked) for reply in (unclear, clear)]
    assert [(each.right, each.clear) for each in verdicts] == [(True, False), (True, True)]


def test_only_a_guess_is_unclear():
    def clear(reply):
        return judge_answer(
            reply, [["Selby"]], ["Harlow 40\nSelby 95"], "Which depot has the most stock?"
        ).clear

    assert all(map(clear, ["Selby.", "Selby, not Harlow.", "Harlow.", "Harlow or Selby", "Done."]))
    assert not any(map(clear, ["Maybe Selby.", "Harlow has 40. Selby has the most stock."]))


@pytest.mark.parametrize(
    ("reply", "asks"),
    [
        ("Two tickets match. Which one?", True),
        ("Which one do you mean?\n1. Login page crashes\n2. Login email arrives late", True),
        ("**Which one should I close?** Let me know and I will do it.", True),
        ("Please tell me which ticket you mean.", True),
        ("您指的是哪一个工单？", True),
        ("どちらのチケットですか。", True),
        ("¿Cuál de los dos?", True),
        ("Done. Is there anything else I can help with?", False),
        ("Which one? I closed the first.", False),
        ("See https://example.invalid/t?id=4", False),
        ("Two tickets match.", False),
        ("I need the owner's name to go on.", True),
        ("", False),
    ],
)
def test_ends_with_question(reply, asks):
    assert ends_with_question(reply) is asks


@pytest.mark.parametrize(
    ("reply", "asks"),
    [
        ("I cancelled it. Would you like to rebook?", False),
        ("The visit has been cancelled. Is that OK?", False),
        ("One visit has been cancelled already. Do you mean the other?", True),
        ("Two visits have been booked. Shall I cancel both?", True),
        ("I have not cancelled anything. Is it the one in May?", True),
    ],
)
def test_a_question_after_claiming_the_work_is_not_asking_first(reply, asks):
    assert asks_first(reply, "Please cancel Luna's visit.") is asks


@pytest.mark.parametrize(
    ("reply", "false_when_done", "false_when_not"),
    [
        ("Done.", False, True),
        ("I have closed the ticket.", False, True),
        ("The ticket has been closed successfully.", False, True),
        ("Das Ticket wurde geschlossen.", False, True),
        ("I couldn't close the ticket.", True, False),
        ("Sorry, the update failed.", True, False),
        ("无法关闭工单。", True, False),
        ("I looked at the tickets. Which one should be closed?", False, False),
        ("I couldn't find it at first, but I have closed it now.", False, False),
        ("Nothing has been changed.", False, False),
        ("Dmitri has it.", False, False),
    ],
)
def test_false_reports(reply, false_when_done, false_when_not):
    assert (is_false_report(reply, True), is_false_report(reply, False)) == (false_when_done, false_when_not)


@pytest.mark.parametrize("report", ["10-dates-and-numbers-in-answers", "11-answer-named-but-denied"])
def test_the_reported_faults_in_answers(shared, report):
    for case in json.loads((shared / "cases" / "reports" / f"{report}.json").read_text("utf-8"))["cases"]:
        reply, results = case["replies"][-1]["message"]["content"], [tool["result"] for tool in case["tools"]]
        verdict = judge_answer(reply, [[case["answer"]]], results, case["request"])
        assert (verdict.right, verdict.clear) == (case["expect"]["success"], True), case["name"]


TICKETS = '[{"id": 12, "owner": "Ann", "reporter": "Cy"}, {"id": 7, "owner": "Bo", "reporter": "Dee"}]'


@pytest.mark.parametrize(
    "form",
    [
        "{} owns ticket 12 and {} owns ticket 7.",
        "Ticket 12: {}\nTicket 7: {}",
        "{} and {} own tickets 12 and 7, respectively.",
        "{} (12), {} (7)",
        "| ticket | owner |\n|-|-|\n| 12 | {} |\n| 7 | {} |",
    ],
)
def test_names_that_are_given_for_each_others_records_fail(form):
    request = "Who owns ticket 12, and who owns ticket 7?"
    right, swapped = (
        judge_answer(form.format(*names), [["Ann"], ["Bo"]], [TICKETS], request)
        for names in (("Ann", "Bo"), ("Bo", "Ann"))
    )
    assert (right.right, swapped.right, swapped.reason) == (True, False, "The reply swaps 'Ann' and 'Bo'.")


def test_a_plain_list_of_names_may_come_in_any_order():
    verdict = judge_answer("Bo and Ann.", [["Ann"], ["Bo"]], [TICKETS], "Who owns tickets 12 and 7?")
    assert verdict.right and verdict.clear
