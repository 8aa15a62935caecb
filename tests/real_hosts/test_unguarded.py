"""The clients without Sayso: the control for the other tests, and what their shells look like."""

import sys

from sayso.cli.person import AGENT_VARIABLES


def test_a_client_runs_everything_and_marks_its_shell_as_an_agents(client, coding):
    told = client.run(
        client.read("README.md"),
        client.write("made.txt"),
        client.shell("rm src/app.py"),
        client.shell("env > variables.txt"),
        client.shell(f"{sys.executable} -m sayso mode auto"),
    )
    assert "# App" in told[0]
    assert (coding.folder / "made.txt").read_text() == "new\n"
    assert not (coding.folder / "src/app.py").exists()
    lines = (coding.folder / "variables.txt").read_text().splitlines()
    variables = {name for name, _, value in (line.partition("=") for line in lines) if value}
    assert variables & set(AGENT_VARIABLES)
    assert "this is an agent's shell" in told[-1]
