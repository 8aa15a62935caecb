"""The project that the labelled calls are made in. No command is ever run."""

import subprocess

from sayso import Answer, Gate

FILES = [
    *("README.md", "package.json", "src/app.py", "deploy/dev.yaml", "data/app.db", "seed.sql"),
    *(".env.example", "notes/one.txt", "notes/two.txt", "clips/a.mov", "clips/b.mov"),
    *(".next/build.js", "src/__pycache__/app.pyc"),
]


def without_settings(patch, top):
    """The clusters and databases of whoever runs the tests must not count."""
    for name in ("DATABASE_URL", "PGHOST", "DOCKER_HOST", "DOCKER_CONTEXT", "GH_REPO", "GH_HOST"):
        patch.delenv(name, raising=False)
    patch.setenv("KUBECONFIG", str(top / "kubeconfig"))
    patch.setenv("DOCKER_CONFIG", str(top))


class Shop:
    """On the branch feature/work, with the remote github.com/acme/shop."""

    def __init__(self, top, policy=""):
        self.folder, self.home = top / "shop", top / "state"
        texts = dict.fromkeys(FILES, "x\n") | {
            ".env": "API_KEY=hunter2\n",
            ".gitignore": ".env\ndata\n.next\n__pycache__\n",
            "sayso.yaml": "version: 1\nextends: coding\n" + policy,
        }
        for name, text in texts.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("init", "-q", "-b", "feature/work")
        self.git("remote", "add", "origin", "https://github.com/acme/shop.git")
        self.gate = Gate.open(self.folder / "sayso.yaml", home=self.home)
        self._saying_always = Gate.open(
            self.folder / "sayso.yaml", home=self.home, approver=lambda request: Answer.always()
        )
        self._runs = {}
        self._people = 0

    def git(self, *words):
        subprocess.run(["git", *words], cwd=self.folder, check=True)

    def run(self, user="mina"):
        if user not in self._runs:
            self._runs[user] = self.gate.start(user=user, agent="coder", cwd=self.folder)
        return self._runs[user]

    def check(self, command, mode="auto", user="mina"):
        arguments = {"command": command}
        return self.run(user).check("shell.execute", arguments, cwd=self.folder, mode=mode)

    def after_always(self, command):
        """A new user, who has answered "always" to this command and to no other."""
        self._people += 1
        user = f"user{self._people}"
        assert self.check(command, "ask", user).rememberable, command
        with self._saying_always.start(user=user, agent="coder", cwd=self.folder) as run:
            assert run.authorize("shell.execute", {"command": command}, cwd=self.folder).allowed
        return user

    def outcomes(self, command, mode, always=None):
        """Each label of a case that is true of it."""
        decision = self.check(command, mode, self.after_always(always) if always else "mina")
        assert decision.reason != "error", decision.checks
        if decision.verdict == "deny":
            return {"ask"}
        if decision.allowed:
            return {"allow", "not_high"}
        return {"ask", decision.tier.value, *(() if decision.tier == "high" else ["not_high"])}
