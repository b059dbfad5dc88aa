"""What the names in a report mean, in a few words each."""

MEANINGS = {
    "node_f1": "The right tools",
    "edge_f1": "The right dependencies",
    "param_name_f1": "The right parameters",
    "param_value_f1": "The right values in them",
    "ned": "Edit distance between tool orders",
    "node_set_acc": "Tasks with exactly the gold's tools",
    "edge_set_acc": "Tasks with exactly the gold's dependencies",
    "graph_acc": "Tasks with exactly the gold's graph",
    "rouge1": "Words shared with the gold's steps",
    "rouge2": "Word pairs shared with the gold's steps",
    "rougeL": "Longest word sequence shared with them",
    "bertscore_f1": "Closeness in meaning to the gold's steps",
    "inst_acc": "Well-formed steps of the right kind",
    "tool_acc": "Calls of the right tool",
    "arg_acc": "Calls with the right tool and arguments",
    "summ_acc": "Right answers, given the gold's calls",
    "ans_acc": "Right answers, end to end",
    "ans_img_acc": "The same, with the tasks that make a picture",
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
}


def meaning(name: str) -> str:
    return "Tasks solved in every trial" if name.startswith("pass^") else MEANINGS.get(name, "")
