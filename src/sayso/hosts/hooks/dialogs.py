"""A question in a host's own dialog: its text, and its end."""

from sayso.base.terms import Risk
from sayso.base.text import shortened, visible
from sayso.core.decision import Decision, Question
from sayso.gate.project import Project
from sayso.hosts.hooks.host import Event, Host
from sayso.hosts.hooks.notes import Notes

_MOST_QUESTIONS_SHOWN = 8

_Open = list[tuple[str | None, str]]
"""Each request, after the subagent that made it."""


class Dialogs:
    """A host says nothing of a no. But once an agent's turn is over, so are its dialogs."""

    def __init__(self, notes: Notes, host: Host, event: Event) -> None:
        self._notes = notes
        self._agent = event.agent_id
        self._key = "dialogs", host.name, event.session_id

    def opened(self, request: str) -> None:
        with self._notes.locked(self._key):
            earlier = self._notes.get(self._key, _Open) or []
            self._notes.put(self._key, [*earlier, (self._agent, request)])

    def close(self, project: Project, *, of_subagents: bool) -> None:
        """Takes the requests that are still open out of the inbox."""
        if not self._notes.get(self._key, _Open):
            return
        from sayso.gate.approvals.settling import withdraw

        with self._notes.locked(self._key):
            opened = self._notes.get(self._key, _Open) or []
            over = [each for each in opened if of_subagents or each[0] == self._agent]
            self._notes.put(self._key, [each for each in opened if each not in over])
        for _, request in over:
            withdraw(project, request)


def dialog_text(decision: Decision) -> str:
    questions = decision.questions
    if len(questions) > _MOST_QUESTIONS_SHOWN:  # the rest are only counted
        questions = sorted(questions, key=lambda each: each.risk is not Risk.DESTRUCTIVE)
    lines = list(dict.fromkeys(map(_line, questions)))
    if len(lines) > _MOST_QUESTIONS_SHOWN:
        lines[_MOST_QUESTIONS_SHOWN:] = [f"and {len(lines) - _MOST_QUESTIONS_SHOWN} more"]
    lines[0] = f"Sayso asks: {lines[0]}"
    shown = "\n".join(lines)
    if unnamed := [each for each in decision.destinations if each != "?" and each not in shown]:
        lines.append(f"It reaches {shortened(', '.join(unnamed), 400)}.")
    if decision.rememberable:
        rules = shortened(", ".join(f"{r.operation} {r.match}" for r in decision.remember), 200)
        lines += [f"To always allow {rules}:", f"sayso rules add --from {decision.request}"]
    else:
        lines.append(f"In full: sayso approve {decision.request}")
    return "\n".join(map(visible, lines))


def _line(question: Question) -> str:
    return f"{shortened(question.text, 200)} ({'; '.join(question.why)})"
