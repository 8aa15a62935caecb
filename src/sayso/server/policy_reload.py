"""The server's policy: replaced whole when its files change, and kept when they are broken."""

from sayso.base.errors import InputError
from sayso.base.warn import warn
from sayso.gate.admin.policy_changes import policy_changing
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.loading import PolicyText, read_policy


class ReloadingPolicy:
    def __init__(self, project: Project) -> None:
        self._project = project
        text = read_policy(project.policy_file)
        self._policy = text.compile()
        self._named = _project_named(text)
        self._seen: PolicyText | str = text
        self._judged: PolicyText | str = text
        self.problem: str | None = None
        """Why the files on disk are not the policy in force."""

    def current(self) -> Policy:
        return self._policy

    def stands(self, policy: Policy) -> bool:
        return policy is self._policy

    def refresh(self) -> None:
        """A text counts once it has been read twice, since its writer may be on another machine."""
        before, self._seen = self._seen, self._read()
        if self._seen != before or self._seen == self._judged:
            return
        try:
            policy = self._compiled(self._seen)
        except InputError as error:
            self.problem = str(error)
            warn(f"the policy was not reloaded, and the old one stays in force: {error}")
            self._project.record("policy_rejected", policy=self._policy.digest, cause=self.problem)
        else:
            with policy_changing(self._project, policy):
                self._policy, self.problem = policy, None
        self._judged = self._seen

    def _read(self) -> PolicyText | str:
        before = self._seen if isinstance(self._seen, PolicyText) else None
        try:
            return read_policy(self._project.policy_file, before=before)
        except InputError as error:
            return str(error)

    def _compiled(self, text: PolicyText | str) -> Policy:
        if isinstance(text, str):
            raise InputError(text)
        policy = text.compile()
        if _project_named(text) != self._named:
            raise InputError("`project` has changed", "restart the server to serve another project")
        return policy


def _project_named(text: PolicyText) -> object:
    return text.document().data.get("project")
