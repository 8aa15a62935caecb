"""What allowed calls leave behind for later decisions: rule uses, branches written, files made."""

from sayso.core.call import RunState
from sayso.store.database import Database


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def use_rule(self, rule: str, now: float) -> None:
        self._database.run(
            "INSERT INTO rule_uses VALUES (?, 1, ?) ON CONFLICT (rule)"
            " DO UPDATE SET uses = rule_uses.uses + 1, last_used = excluded.last_used",
            (rule, now),
        )

    def rule_uses(self) -> dict[str, tuple[int, float]]:
        """How often each rule was used, and when last."""
        rows = self._database.rows("SELECT rule, uses, last_used FROM rule_uses")
        return {rule: (uses, last_used) for rule, uses, last_used in rows}

    def write_branch(self, project: str, branch: str, run: RunState) -> None:
        agent = run.ancestors[0].agent if run.ancestors else run.agent
        sql = "INSERT INTO branch_writes VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        self._database.run(sql, (project, branch, run.top, run.user, agent))

    def branch_is_shared(self, project: str, branch: str, run: RunState, now: float) -> bool:
        agent = run.ancestors[0].agent if run.ancestors else run.agent
        found = self._database.row(
            "SELECT 1 FROM branch_writes w JOIN runs r ON r.id = w.run"
            " WHERE w.project = ? AND w.branch = ? AND r.ended = 0 AND r.expires > ?"
            " AND w.run <> ? AND NOT (w.user_name = ? AND w.agent = ?) LIMIT 1",
            (project, branch, now, run.top, run.user, agent),
        )
        return found is not None

    def make_file(
        self, project: str, path: str, run: str, decision: str, digest: str | None
    ) -> None:
        self.forget_file(project, path)
        sql = "INSERT INTO made_files VALUES (?, ?, ?, ?, ?)"
        self._database.run(sql, (project, path, run, decision, digest))

    def forget_file(self, project: str, path: str) -> None:
        self._database.run("DELETE FROM made_files WHERE project = ? AND path = ?", (project, path))

    def made_digest(self, project: str, path: str, run: str) -> str | None:
        """The digest of the file as this run left it."""
        sql = "SELECT digest FROM made_files WHERE project = ? AND path = ? AND run = ?"
        found = self._database.row(sql, (project, path, run))
        return found[0] if found else None

    def made_by(self, project: str, decision: str) -> list[tuple[str, str, str | None]]:
        """The path, the run and the digest of each file that awaits this call's result."""
        sql = "SELECT path, run, digest FROM made_files WHERE project = ? AND decision = ?"
        rows = self._database.rows(sql, (project, decision))
        return [(path, run, digest) for path, run, digest in rows]

    def made_paths(self, project: str, run: str) -> list[str]:
        sql = "SELECT path FROM made_files WHERE project = ? AND run = ? ORDER BY path"
        return [path for (path,) in self._database.rows(sql, (project, run))]
