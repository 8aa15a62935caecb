"""The tables. A released step never changes: a later version adds a step."""

import os

from sayso.base.errors import StoreError
from sayso.store.database import Database

_VERSION_1 = """
CREATE TABLE projects (
    name TEXT PRIMARY KEY, relations_stamp TEXT, runs_stamp TEXT, mode TEXT);
CREATE TABLE records (
    project TEXT NOT NULL, seq BIGINT NOT NULL, ts TEXT NOT NULL, event TEXT NOT NULL,
    user_name TEXT, agent TEXT, verdict TEXT, targets TEXT NOT NULL,
    hash TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (project, seq));
CREATE TABLE relationships (
    project TEXT NOT NULL, object TEXT NOT NULL, relation TEXT NOT NULL, subject TEXT NOT NULL,
    source TEXT NOT NULL, condition TEXT NOT NULL, context TEXT NOT NULL,
    PRIMARY KEY (project, object, relation, subject, source));
CREATE TABLE runs (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, token_hash TEXT NOT NULL UNIQUE, parent TEXT,
    label TEXT, expires DOUBLE PRECISION NOT NULL, ended INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX runs_by_parent ON runs (parent);
CREATE INDEX runs_by_label ON runs (label);
CREATE TABLE requests (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, binding TEXT NOT NULL, user_name TEXT NOT NULL,
    state TEXT NOT NULL, spent INTEGER NOT NULL, created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL, body TEXT NOT NULL);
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
CREATE TABLE documents (
    project TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (project, name));
"""

STEPS = (_VERSION_1,)
VERSION = len(STEPS)


def upgrade(database: Database) -> None:
    """Inside `write()`: brings an empty or older database to this version."""
    database.run("CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
    found = database.row("SELECT value FROM meta WHERE name = 'version'")
    version = int(found[0]) if found else 0
    if version > VERSION:
        raise StoreError(f"the store has version {version}, from a newer Sayso; upgrade this one")
    if not found:
        database.run("INSERT INTO meta VALUES ('version', '0'), ('key', ?)", [os.urandom(32).hex()])
    for step in STEPS[version:]:
        for statement in filter(str.strip, step.split(";")):
            database.run(statement)
    database.run("UPDATE meta SET value = ? WHERE name = 'version'", [str(VERSION)])
