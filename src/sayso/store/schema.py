"""The tables. A released step never changes: a later version adds a step."""

import os
import re
from typing import NamedTuple

from sayso.base.errors import StoreError
from sayso.store.database import Connection

_VERSION_1 = """
CREATE TABLE projects (
    name TEXT PRIMARY KEY, relations_stamp TEXT, runs_stamp TEXT, mode TEXT);
CREATE TABLE records (
    project TEXT NOT NULL, seq BIGINT NOT NULL, ts TEXT NOT NULL, event TEXT NOT NULL,
    user_name TEXT, agent TEXT, verdict TEXT, targets TEXT NOT NULL, actors TEXT NOT NULL,
    hash TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (project, seq));
CREATE TABLE record_blocks (
    project TEXT NOT NULL, number BIGINT NOT NULL, earliest TEXT NOT NULL, latest TEXT NOT NULL,
    terms TEXT NOT NULL, PRIMARY KEY (project, number));
CREATE TABLE relationships (
    project TEXT NOT NULL, object TEXT NOT NULL, relation TEXT NOT NULL, subject TEXT NOT NULL,
    source TEXT NOT NULL, condition TEXT NOT NULL, context TEXT NOT NULL,
    PRIMARY KEY (project, object, relation, subject, source));
CREATE TABLE runs (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, token_hash TEXT NOT NULL UNIQUE, parent TEXT,
    label TEXT, expires DOUBLE PRECISION NOT NULL, ended INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX runs_by_parent ON runs (parent);
CREATE INDEX runs_by_label ON runs (project, label, expires);
CREATE INDEX runs_by_expiry ON runs (project, ended, expires);
CREATE TABLE requests (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, binding TEXT NOT NULL, user_name TEXT NOT NULL,
    state TEXT NOT NULL, spent INTEGER NOT NULL, created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL, run TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX requests_by_run ON requests (run);
CREATE INDEX requests_by_binding ON requests (project, binding, spent);
CREATE INDEX requests_by_state ON requests (state, expires);
CREATE TABLE nonces (run TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (run, digest));
CREATE TABLE openings (
    project TEXT NOT NULL, user_name TEXT NOT NULL, agent TEXT NOT NULL, kind TEXT NOT NULL,
    target TEXT NOT NULL, request TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL,
    once INTEGER NOT NULL, PRIMARY KEY (project, user_name, agent, kind, target, request));
CREATE TABLE grants (id TEXT PRIMARY KEY, project TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE listeners (
    id TEXT PRIMARY KEY, project TEXT, user_name TEXT, expires DOUBLE PRECISION NOT NULL);
CREATE TABLE rule_uses (
    rule TEXT PRIMARY KEY, uses BIGINT NOT NULL, last_used DOUBLE PRECISION NOT NULL);
CREATE TABLE branch_writes (
    project TEXT NOT NULL, branch TEXT NOT NULL, run TEXT NOT NULL, user_name TEXT NOT NULL,
    agent TEXT NOT NULL, PRIMARY KEY (project, branch, run));
CREATE TABLE made_files (
    project TEXT NOT NULL, path TEXT NOT NULL, run TEXT NOT NULL, decision TEXT NOT NULL,
    digest TEXT, PRIMARY KEY (project, path));
CREATE TABLE passkeys (id TEXT PRIMARY KEY, user_name TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE tickets (
    hash TEXT PRIMARY KEY, purpose TEXT NOT NULL, user_name TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL, body TEXT NOT NULL);
CREATE INDEX tickets_by_expiry ON tickets (expires);
CREATE INDEX tickets_by_holder ON tickets (purpose, user_name);
CREATE TABLE documents (
    project TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (project, name));
"""

_VERSION_2 = """
CREATE INDEX relationships_by_subject ON relationships (project, subject, relation, object)
    WHERE source <> '';
CREATE TABLE relationship_changes (
    project TEXT NOT NULL, number BIGINT NOT NULL, stamp_before TEXT, stamp_after TEXT NOT NULL,
    source TEXT NOT NULL, objects TEXT, PRIMARY KEY (project, number));
ALTER TABLE requests ADD COLUMN audience TEXT NOT NULL DEFAULT '';
ALTER TABLE requests ADD COLUMN asker TEXT NOT NULL DEFAULT '';
ALTER TABLE requests ADD COLUMN awaited DOUBLE PRECISION NOT NULL DEFAULT 0;
UPDATE requests SET asker = run WHERE state = 'open';
UPDATE requests SET audience = id
    WHERE state = 'open' AND replace(body, '"approvers":[]', '') = body;
CREATE INDEX requests_by_user ON requests (user_name, state, expires);
CREATE INDEX requests_by_audience ON requests (state, audience, expires);
ALTER TABLE projects ADD COLUMN policy_stamp TEXT;
CREATE TABLE policies (
    project TEXT NOT NULL, number BIGINT NOT NULL, about TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (project, number));
CREATE TABLE limit_sums (
    project TEXT NOT NULL, counter TEXT NOT NULL, spent DOUBLE PRECISION NOT NULL,
    total_before TEXT NOT NULL, total_after TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (project, counter, spent)) WITHOUT ROWID;
CREATE TABLE limit_targets (
    project TEXT NOT NULL, counter TEXT NOT NULL, target TEXT NOT NULL,
    spent DOUBLE PRECISION NOT NULL, expires DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (project, counter, target)) WITHOUT ROWID;
CREATE TABLE limit_holds (
    project TEXT NOT NULL, counter TEXT NOT NULL, decision TEXT NOT NULL, request TEXT NOT NULL,
    amount TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (project, counter, decision));
"""

STEPS = (_VERSION_1, _VERSION_2)
VERSION = len(STEPS)
TABLES = tuple(re.findall(r"CREATE TABLE (\w+)", "".join(STEPS)))


class Dialect(NamedTuple):
    has_meta: str
    text: str
    """The type of text that compares and sorts byte by byte."""
    keyed: str
    """Keeps a table's rows in its primary key, so that a commit writes one page and not two."""

    def translated(self, statement: str) -> str:
        return statement.replace("TEXT", self.text).replace("WITHOUT ROWID", self.keyed)


SQLITE = Dialect("SELECT 1 FROM sqlite_master WHERE name = 'meta'", "TEXT", "WITHOUT ROWID")
POSTGRES = Dialect(
    "SELECT 1 FROM pg_tables WHERE tablename = 'meta' AND schemaname = current_schema()",
    'TEXT COLLATE "C"',
    "",
)


def upgrade(connection: Connection, dialect: Dialect) -> None:
    """Brings an empty or older database to this version."""
    if _version(connection, dialect) == VERSION:
        return
    connection.begin(synced=True)
    version = _version(connection, dialect)  # another process may have got there first
    if version == 0:
        connection.run("CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
        sql = "INSERT INTO meta VALUES ('version', '0'), ('key', ?)"
        connection.run(sql, [os.urandom(32).hex()])
    for step in STEPS[version:]:
        for statement in filter(str.strip, step.split(";")):
            connection.run(dialect.translated(statement))
    connection.run("UPDATE meta SET value = ? WHERE name = 'version'", [str(VERSION)])
    connection.commit()


def _version(connection: Connection, dialect: Dialect) -> int:
    if not connection.rows(dialect.has_meta):
        return 0
    found = connection.rows("SELECT value FROM meta WHERE name = 'version'")
    if not (found and str(found[0][0]).isdecimal()):
        raise StoreError("the store has no version: it is damaged, or not Sayso's")
    if (version := int(found[0][0])) > VERSION:
        raise StoreError(f"the store has version {version}, from a newer Sayso; upgrade this one")
    return version
