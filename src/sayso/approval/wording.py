"""What a terminal and a page both say about a request's questions."""

from collections.abc import Iterable

from sayso.core.decision import Question


def destinations_of(questions: Iterable[Question]) -> list[str]:
    names = dict.fromkeys(name for question in questions for name in question.destinations)
    return ["a place that cannot be told in advance" if name == "?" else name for name in names]


def reasons_of(question: Question) -> str:
    """Each as a sentence. One that starts with an exception's name keeps its spelling."""
    named = tuple(f"{raised.kind}:" for raised in question.exceptions)
    started = (why if why.startswith(named) else why[:1].upper() + why[1:] for why in question.why)
    return " ".join(f"{why.removesuffix('.')}." for why in started)
