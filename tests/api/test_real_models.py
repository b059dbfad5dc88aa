"""The main job with a real model: in process, and behind a server that is not ours."""

import pytest

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_small_local_model_plans_within_the_catalogue(cli):
    pytest.importorskip("torch")
    finished = cli("run", "starter", "-m", f"local:{SMALL}", "--limit", 3, "--json")
    result = finished.json
    assert (finished.status, result["outcomes"]) == (0, {"ok": 3})
    assert "invented_tool" not in result["errors"]
    assert "decoding:constrained" in result["signature"]
    assert result["usage"]["output_tokens"] > 30
