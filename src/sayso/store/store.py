"""Everything that Sayso keeps, over either database."""

import os
from functools import cached_property

from sayso.approval.rule_book import RuleBook, RuleFile
from sayso.base.errors import InputError
from sayso.base.places import state_folder
from sayso.store.activity import Activity
from sayso.store.database import SHARED, Database
from sayso.store.documents import Documents, RuleDocument
from sayso.store.grants import Grants
from sayso.store.identity import KEY
from sayso.store.limits import Limits
from sayso.store.policies import Policies
from sayso.store.projects import Projects
from sayso.store.records import Records
from sayso.store.relationships import Relationships
from sayso.store.requests import Requests
from sayso.store.runs import Runs
from sayso.store.sqlite import SqliteDatabase
from sayso.store.stops import Stops
from sayso.store.timeline import Timeline


class Store:
    def __init__(self, database: Database, home: str) -> None:
        self.database = database
        self.home = home
        self.write = database.write
        self.projects = Projects(database)
        self.records = Records(database, self.projects)
        self.relationships = Relationships(database, self.projects)
        self.runs = Runs(database, self.projects)
        self.requests = Requests(database)
        self.grants = Grants(database)
        self.activity = Activity(database)
        self.limits = Limits(database)
        self.documents = Documents(database)
        self.policies = Policies(database, self.projects)
        self.stops = Stops(database, self.projects, self.documents)
        rules = RuleDocument(database, self.documents) if database.remote else RuleFile(home)
        self.rules = RuleBook(rules)
        self.timeline = Timeline(database, self.projects, self.records, self.rules)

    @classmethod
    def open(cls, home: str | os.PathLike[str] | None = None, url: str | None = None) -> "Store":
        """A `home` given in code wins over SAYSO_DATABASE_URL."""
        folder = state_folder(home)
        url = url or (None if home else os.environ.get("SAYSO_DATABASE_URL"))
        if not url:
            return cls(SqliteDatabase(folder), folder)
        try:
            from sayso.store.postgres import PostgresDatabase
        except ImportError:
            fix = "install Sayso with its `postgres` extra"
            raise InputError("PostgreSQL needs the psycopg package", fix) from None
        return cls(PostgresDatabase(url), folder)

    @cached_property
    def key(self) -> bytes:
        """For keyed hashes. It never leaves the store."""
        if self.identity() is None:
            with self.write(SHARED):  # which makes the store
                pass
        return bytes.fromhex(self.database.rows(KEY)[0][0])

    def identity(self) -> str | None:
        """The same for as long as it is the same store. None until something has been written."""
        if self.database.identity is None:
            self.database.rows(KEY)
        return self.database.identity

    def close(self) -> None:
        self.database.close()
