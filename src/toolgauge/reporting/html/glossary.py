"""What the names in a report mean, in a few words each."""

from collections.abc import Iterable

MEANINGS = {
    "node_f1": "The right tools",
    "edge_f1": "The right dependencies",
    "param_name_f1": "The right parameters",
    "param_value_f1": "The right values in them",
    "ned": "Distance in order",
    "node_set_acc": "Exactly the gold's tools",
    "edge_set_acc": "Exactly the gold's dependencies",
    "graph_acc": "Exactly the gold's graph",
    "rouge1": "Words shared with the gold's steps",
    "rouge2": "Word pairs shared with them",
    "rougeL": "Longest shared word sequence",
    "bertscore_f1": "Closeness in meaning to the gold's steps",
    "inst_acc": "Well-formed steps of the right kind",
    "tool_acc": "Calls of the right tool",
    "arg_acc": "Calls with the right tool and arguments",
    "summ_acc": "Right answers, given the gold's calls",
    "ans_acc": "Right answers, end to end",
    "ans_img_acc": "The same, with the tasks that make a picture",
    "objective_acc": "Right answers, where the answer is exact",
    "success": "The right end state and answer, by any route",
    "goal_reached": "The same, whatever else was changed",
    "unwanted_changes": "Tasks in which something else was changed",
    "tool_f1": "Choice of tools",
    "perception_f1": "Choice of perception tools",
    "operation_f1": "Choice of operation tools",
    "logic_f1": "Choice of logic tools",
    "creativity_f1": "Choice of creativity tools",
    "missing_tool": "A call of the gold is absent",
    "extra_tool": "A call that the gold does not make",
    "invented_tool": "A tool that is not in the catalogue",
    "missing_edge": "A dependency of the gold is absent",
    "extra_edge": "A dependency that the gold does not have",
    "reversed_edge": "A dependency the wrong way round",
    "broken_reference": "A reference to no other node",
    "wrong_parameter_name": "A parameter absent, added or misnamed",
    "wrong_parameter_value": "The right parameter with another value",
    "wrong_tool": "Another tool than the gold's at this step",
    "wrong_arguments": "The right tool with other arguments",
    "needless_call": "A call where the gold answers",
    "early_answer": "An answer where the gold calls a tool",
    "wrong_answer": "An answer that the key does not accept",
    "no_answer": "It stopped without an answer",
    "out_of_turns": "It used all its turns without an answer",
    "format": "Neither a call nor an answer could be read",
    "unknown_tool": "A tool that is not on offer",
    "bad_arguments": "Arguments that the tool cannot take",
    "missing_change": "Something that had to change did not",
    "wrong_change": "It changed, but not as asked",
    "unwanted_change": "Something changed that had to stay",
    "tool_failure": "A call that ran and failed",
}


def in_reading_order(metrics: Iterable[str]) -> list[str]:
    """Each once, with the scores of the prose after those of the tools."""
    return sorted(dict.fromkeys(metrics), key=lambda name: name.startswith(("rouge", "bertscore")))


def meaning(name: str) -> str:
    return "Tasks solved in every trial" if name.startswith("pass^") else MEANINGS.get(name, "")
