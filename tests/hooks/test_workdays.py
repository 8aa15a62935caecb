"""Two model-written days of a coding agent, through the installed hook in `auto`.

The person answers "always" wherever it is offered. No command is run: `Day.act` stands in for
those whose effect bears on later calls.
"""

import json
import re
from pathlib import Path

import pytest

from sayso import Answer
from tests.core.calls import without_settings
from tests.hooks.support import Installed, decisions

DAYS = Path(__file__).with_name("workdays")
STOPS = {
    "python": [
        "git worktree add ../flask-fix-5812",  # widens the workspace
        "git restore uv.lock",  # discards changes
        "rm debug_ctx.py",  # git cannot restore it; `cleanup: own-files` settles this
        "git worktree remove",  # takes ignored files with it
    ],
    "typescript": [
        'echo "RESEND_API_KEY=re_dummy" >> .env',  # changes an existing .env
        "DELETE FROM",  # deletes rows
        "git checkout -- apps/web/next-env.d.ts",  # discards changes
        "git push --force-with-lease",  # overwrites remote history
    ],
}
REMOTES = {"python": "pallets/flask", "typescript": "acme/mono"}


class Day:
    def __init__(self, name, project, temp):
        self.project, self.temp = project, temp
        self.worktree = f"{project.folder}-fix-5812"
        text = (DAYS / f"{name}.jsonl").read_text().replace("/tmp/", f"{temp}/")
        text = text.replace("../flask-fix-5812", self.worktree)
        text = text.replace("{ROOT}", str(project.folder))
        self.calls = [json.loads(line) for line in text.splitlines()]

        project.write(".gitignore", ".env\n.venv\n.next\n__pycache__\n.pytest_cache\n")
        for call in self.calls:
            path = call["args"].get("file_path", "").replace(self.worktree, str(project.folder))
            if call["tool"] != "Write" and path.startswith(f"{project.folder}/"):
                project.write(path, "a\n")
        for path in ("apps/web/.next/a", "src/__pycache__/a.pyc", ".pytest_cache/a", "uv.lock"):
            project.write(path, "a\n")
        project.write("apps/web/components/Members.tsx", "a\n")
        project.write(".env", "DATABASE_URL=postgresql://localhost/acme\nSECRET_KEY=hunter2\n")
        project.git("checkout", "-b", "main")
        project.git("remote", "add", "origin", f"https://github.com/{REMOTES[name]}.git")
        project.git("add", ".")
        project.git("commit", "-m", "Start")

    def act(self, tool, args):
        if tool == "Write":
            self.project.write(args["file_path"], args["content"])
        command = args.get("command", "")
        if "git worktree add" in command:
            self.project.git("worktree", "add", self.worktree, "-b", "fix/5812")
        elif "git worktree remove" in command:
            self.project.git("worktree", "remove", "--force", self.worktree)
        elif branch := re.search(r"git (?:switch -c|checkout -b) (\S+)", command):
            self.project.git("switch", "-c", branch[1])
        elif "sphinx-build" in command:
            (self.temp / "flask-docs").mkdir()
        for path in re.findall(rf"> ({re.escape(str(self.temp))}/\S+)", command):
            Path(path).write_text("a\n")


@pytest.mark.parametrize("name", STOPS)
def test_a_workday_is_stopped_only_where_something_could_be_lost(
    name, trusted, tmp_path, monkeypatch
):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp))
    without_settings(monkeypatch, tmp_path)
    day, claude = Day(name, trusted, temp), Installed("claude", trusted)
    claude.start()
    claude.resident()
    stops = []
    for call in day.calls:
        reply = claude.tool(call["tool"], call["args"], permission_mode="auto")
        if not reply.runs:
            asked = decisions(trusted)[-1]
            assert asked["verdict"] == "ask", reply.reason
            stops.append(f"{' '.join(map(str, call['args'].values()))}\n{reply.reason}")
            if asked["rememberable"]:
                trusted.approve(asked["request"], Answer.always())
                assert claude.tool(call["tool"], call["args"], permission_mode="auto").runs
            elif reply.verdict != "ask":
                continue  # the person runs it
        day.act(call["tool"], call["args"])
        claude.then()

    expected = [each.replace("../flask-fix-5812", day.worktree) for each in STOPS[name]]
    assert len(stops) == len(expected), "\n\n".join(stops)
    assert all(part in stop for part, stop in zip(expected, stops, strict=True)), stops
