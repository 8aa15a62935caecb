"""A test that asks for `engine` runs once on each database, as does all that it starts."""

from contextlib import closing

import pytest

from sayso.store.store import Store
from tests.postgres import shared_server


@pytest.fixture
def database_url():
    return shared_server().emptied_database()


@pytest.fixture
def on_postgres(home, database_url, monkeypatch):
    monkeypatch.setenv("SAYSO_DATABASE_URL", database_url)
    return database_url


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request, home):
    if request.param == "postgres":
        request.getfixturevalue("on_postgres")
    return request.param


@pytest.fixture
def store(engine):
    with closing(Store.open()) as opened:
        assert opened.database.remote == (engine == "postgres")
        yield opened
