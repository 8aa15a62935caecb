import runpy
import subprocess
import sys

import pytest

from tests.test_manual import ROOT, blocks

EXAMPLES = ROOT / "examples" / "frameworks"


@pytest.mark.parametrize("typed", ["y", "n"])
@pytest.mark.parametrize("name", ["openai_agents", "langchain", "pydantic_ai"])
def test_the_refund_needs_a_yes(name, typed, monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda _: typed)
    runpy.run_path(str(EXAMPLES / f"with_{name}.py"))
    refunded = "Refunded 40 on A-17.\n" if typed == "y" else ""
    assert capsys.readouterr().out == f"{refunded}Done.\n"


def test_the_manual_quotes_the_examples():
    def unindented(text):
        return "\n".join(line.strip() for line in text.strip().splitlines())

    examples = unindented("".join(path.read_text() for path in EXAMPLES.glob("*.*")))
    quoted = [text for _, _, text in blocks(ROOT / "docs/frameworks.md")]
    paragraphs = [each for text in quoted for each in text.split("\n\n")]
    assert len(quoted) == 5
    assert [each for each in paragraphs if unindented(each) not in examples] == []


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['pydantic_ai'] = None; import sayso.pydantic_ai"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install '.[pydantic-ai]'" in ended.stderr.splitlines()[-1]
