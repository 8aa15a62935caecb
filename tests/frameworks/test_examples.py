import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "frameworks"


@pytest.mark.parametrize("typed", ["y", "n"])
@pytest.mark.parametrize("name", ["openai_agents", "langchain", "pydantic_ai"])
def test_the_refund_needs_a_yes(name, typed, monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda _: typed)
    runpy.run_path(str(EXAMPLES / f"with_{name}.py"))
    refunded = "Refunded 40 on A-17.\n" if typed == "y" else ""
    assert capsys.readouterr().out == f"{refunded}Done.\n"
