import runpy
import subprocess
import sys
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


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['pydantic_ai'] = None; import sayso.pydantic_ai"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'sayso[pydantic-ai]'" in ended.stderr.splitlines()[-1]
