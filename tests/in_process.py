"""A pytest plugin for mutation testing, in which a mutant lives only in this process."""

import pytest

from tests.workspace import Workspace


@pytest.fixture(autouse=True)
def no_other_process(monkeypatch):
    for name in ("sayso", "spawn"):
        monkeypatch.setattr(Workspace, name, lambda *_, **__: pytest.skip("it starts a process"))
