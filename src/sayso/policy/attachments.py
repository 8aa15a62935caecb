"""The files that a policy names beside its model: SQL schemas, and pinned tools."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import InputError, PolicyError, as_policy_error
from sayso.base.whole_file import StillBeingWritten
from sayso.policy.extending import located, name_from


class Attachment(Struct, frozen=True):
    use: str
    """`pins`, or `sql` and an operation's name."""
    name: str
    """As that of an extended file."""
    text: str


def read_attachments(
    path: str, uppermost_first: Mapping[str, Document], text_at: Callable[[str], str]
) -> tuple[Attachment, ...]:
    """Each document comes under its own name, since it names files relative to itself."""
    found: list[Attachment] = []
    replaced: set[str] = set()
    for own_name, document in uppermost_first.items():
        for use, place, written in _named(document.data, replaced):
            name = name_from(written, own_name)
            try:
                found.append(Attachment(use, name, text_at(located(path, name))))
            except StillBeingWritten as error:
                raise as_policy_error(error) from None
            except (InputError, ValueError) as error:
                if isinstance(error, InputError) and error.line:  # it was found, but is not text
                    raise PolicyError(error.cause, error.fix, file=error.file) from None
                fix = f"`{place[-1]}` is relative to the policy's folder"
                line = document.line(place)
                raise PolicyError(str(error), fix, file=document.file, line=line) from None
    return tuple(found)


def _named(data: Any, replaced: set[str]) -> Iterator[tuple[str, KeyPath, str]]:
    """Whatever has the wrong shape is left for the compiler to explain."""
    match data:
        case {"pins": list(names)}:
            yield from (("pins", ("pins",), name) for name in names if isinstance(name, str))
        case {"pins": str(name)}:
            yield "pins", ("pins",), name
    match data:
        case {"operations": dict(operations)}:
            for operation, spec in operations.items():
                match spec:
                    case {"sql": {"schema": str(name)}} if operation not in replaced:
                        yield f"sql {operation}", ("operations", operation, "sql", "schema"), name
            replaced.update(operations)
