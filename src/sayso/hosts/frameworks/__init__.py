"""Adapters for agent frameworks. Users import them as `sayso.langchain` and so on."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = f"{error}. This adapter needs an extra: in Sayso's clone, pip install '.[{extra}]'"
        raise ImportError(advice, name=error.name) from error
