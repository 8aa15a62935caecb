"""A real project on disk, with the real gate in front of it. No command is ever run."""

import json
import subprocess

from sayso import Gate

FILES = [
    *(".env", ".env.example", ".gitignore", "README.md", "package.json", "pyproject.toml"),
    *("Makefile", "src/app.py", "src/util.py", "tests/test_app.py", "docs/guide.md"),
    *("data/items.csv", "data/old.csv", "data/app.db", "scripts/seed.py", "scripts/release.sh"),
    *("dist/site.tar.gz", "web/.env.local", "web/index.ts", "deploy/api.yaml", "certs/server.key"),
]
TEXTS = {
    ".gitignore": ".env\n.env.local\n",
    ".env": "API_KEY=hunter2\n",
    ".env.example": "API_KEY=\nSAMPLE_ONLY=\n",
    "web/.env.local": "STRIPE_TOKEN=hunter3\n",
    "certs/server.key": "-----BEGIN PRIVATE KEY-----\n",
}
POLICY = "version: 1\nextends: coding\n"


class Project:
    """A git repository on a feature branch. The link docs/elsewhere leads out of it."""

    def __init__(self, top, policy=""):
        self.folder, self.home = top / "app", top / "state"
        for name in [*FILES, "../other-project/notes.txt"]:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text("x\n")
        for name, text in TEXTS.items():
            (self.folder / name).write_text(text)
        (self.folder / "docs/elsewhere").symlink_to(top / "other-project")
        (self.folder / "sayso.yaml").write_text(POLICY + policy)
        subprocess.run(["git", "init", "-q", "-b", "feature"], cwd=self.folder, check=True)
        self.gate = Gate.open(self.folder / "sayso.yaml", home=self.home)
        self.runs = {}

    def remember(self, matches_by_user):
        where = {"operation": "shell.execute", "project": str(self.folder)}
        rules = [
            {"match": match, "user": user, **where}
            for user, matches in matches_by_user.items()
            for match in matches
        ]
        self.home.mkdir(exist_ok=True)
        (self.home / "approval-rules.json").write_text(json.dumps({"version": 1, "rules": rules}))

    def check(self, command, user="mina", mode=None):
        if user not in self.runs:
            self.runs[user] = self.gate.start(user=user, agent="coder", cwd=self.folder)
        arguments = {"command": command}
        return self.runs[user].check("shell.execute", arguments, cwd=self.folder, mode=mode)
