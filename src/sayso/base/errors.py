"""Errors that say whose mistake it was and how to fix it."""


class SaysoError(Exception):
    """The base of every error that Sayso raises on purpose."""


class InputError(SaysoError):
    """A file or a value that somebody supplied cannot be used."""

    def __init__(self, cause: str, fix: str = "", *, file: str = "", line: int = 0) -> None:
        self.cause = cause
        self.fix = fix
        self.file = file
        self.line = line
        super().__init__(cause)

    def __str__(self) -> str:
        where = ":".join(str(part) for part in (self.file, self.line) if part)
        text = f"{where}: {self.cause}" if where else self.cause
        return f"{text}. Fix: {self.fix}" if self.fix else text


class PolicyError(InputError):
    """A policy does not load."""


def as_policy_error(error: InputError) -> PolicyError:
    return PolicyError(error.cause, error.fix, file=error.file, line=error.line)


class RefusedError(SaysoError):
    """The caller may not do this, or the thing is no longer there to be done."""


class StoreError(SaysoError):
    """The store cannot be reached, read or written."""


class EvaluationError(SaysoError):
    """A condition or a relation could not be worked out, so the call is denied."""
