"""The `sql` key of an operation, through the gate."""

import pytest

from sayso import PolicyError
from sayso.gate.admin.trust_review import review
from sayso.gate.home import Home
from tests.data.support import explained, load_error
from tests.hooks.support import trust
from tests.sql.test_statements import DIALECTS, SCHEMA

POLICY = """\
version: 1
mode: auto
model: |
  model
    schema 1.1
  type user
  type table
    relations
      define reader: [user]
      define writer: [user]
      define pay_viewer: [user]
roles:
  staff: {members: ["user:*"], permissions: ["db:use"]}
agents:
  assistant: {scope: ["db:use"]}
operations:
  file.write: {permission: "db:use", files: [{from: path, access: write}]}
  db.query:
    permission: "db:use"
    sql: {from: query, dialect: postgres, schema: db/schema.sql, read: reader, write: writer,
          columns: {staff.salary: pay_viewer}}
"""


@pytest.fixture
def db(workspace):
    """Both read staff and its views, and dana its salaries. dana also reads and writes offers."""
    workspace.write("sayso.yaml", POLICY)
    workspace.write("db/schema.sql", SCHEMA)
    tables = ("staff", "payroll", "directory", "magic")
    workspace.relate(
        *(f"user:{user} reader table:{table}" for user in ("dana", "mina") for table in tables),
        *(f"user:dana {relation} table:offers" for relation in ("reader", "writer")),
        "user:dana pay_viewer table:staff",
    )
    return workspace


def query(run, text):
    return run.check("db.query", {"query": text})


CASES = [
    ("mina", "select name from staff", "allowed", "read"),
    ("mina", "select name from directory", "allowed", "read"),
    ("mina", "select * from staff", "not_related", None),
    ("mina", "select name from staff where bonus > 5", "not_related", None),
    ("mina", "select name from payroll", "not_related", None),
    ("mina", "select 1; select id from offers", "not_related", None),
    ("mina", ["select 1", "select id from offers"], "not_related", None),
    ("mina", "update staff set name = 'x' where id = 1", "not_related", None),
    ("dana", "select * from staff", "allowed", "read"),
    ("dana", "insert into offers (id) select id from staff", "allowed", "write"),
    ("dana", "insert into offers (id) select id from teams", "not_related", None),
    ("dana", "delete from offers where id = 1", "needs_approval", "destructive"),
    ("dana", "update offers set id = 1 where id = id", "needs_approval", "destructive"),
    ("dana", "update offers set id = 1 where id = 2 or 1 = 1", "needs_approval", "destructive"),
    ("dana", "select wage from staff", "invalid_arguments", None),
    ("dana", "select secret(id) from staff", "invalid_arguments", None),
    ("dana", "selec 1 from", "invalid_arguments", None),
    ("dana", "", "invalid_arguments", None),
    ("dana", 7, "no_target", None),
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_tables_columns_and_risk(db, dialect):
    db.edit_policy("postgres", dialect)
    runs = {user: db.run(user) for user in ("dana", "mina")}
    decided = [(user, text, query(runs[user], text)) for user, text, *_ in CASES]
    assert [(user, text, each.reason, each.risk) for user, text, each in decided] == CASES
    assert decided[1][2].targets == ["table:directory", "table:staff"]
    assert "as its column salary needs" in explained(decided[8][2].to_dict())


def test_a_refusal_tells_nothing_of_what_the_user_may_not_read(db):
    run = db.run("mina")
    for shape in ("select id from {}", "select wage from {}", "select 1 from {}; select secret()"):
        hidden, missing = (query(run, shape.format(name)) for name in ("offers", "nothing"))
        assert hidden.agent_view() == missing.agent_view() and hidden.reason == "not_related"
    assert "no table `nothing`" in missing.checks[-1]["detail"]
    assert "no column `wage`" in query(run, "select wage from staff").message
    assert "`staff.salary`" in query(run, "select * from staff").message
    view = query(run, "select x from magic")
    assert "secret" not in view.message and "secret" in view.checks[-1]["detail"]


def test_a_stated_risk_counts_but_not_for_a_wipe(db):
    db.extend_policy(
        "    risk: write\nexceptions: {wipe: {tier: high, effects: [database-destroy]}}\n"
    )
    run = db.run()
    assert query(run, "delete from offers where id = 1").allowed
    for text in ("delete from offers", "drop table offers", "truncate offers"):
        wipe = query(run, text)
        assert (wipe.risk, wipe.tier) == ("destructive", "high")
        assert wipe.questions[0].exceptions[0].target == "table:offers"


def test_without_write_it_only_reads(db):
    db.edit_policy(" write: writer,", "")
    assert "may only read" in query(db.run(), "insert into offers (id) values (1)").message


def test_denials_and_conditions_see_each_table_also_behind_a_view(db):
    db.extend_policy(
        "    when: \"target != 'table:offers'\"\n"
        "deny: [{when: \"target == 'table:staff' && user == 'mina'\"}]\n"
    )
    assert query(db.run("mina"), "select name from directory").reason == "policy_denied"
    assert query(db.run(), "select name from directory").allowed
    assert query(db.run(), "select 1 from staff, offers").reason == "condition_failed"


def test_a_policy_vouches_for_a_function(db):
    db.edit_policy("read: reader", "functions: [Secret], read: reader")
    assert query(db.run(), "select secret(id), x from staff, magic").allowed


def test_the_schema_is_watched_guarded_and_accepted(db):
    run = db.run()
    trust(db)
    assert run.check("file.write", {"path": "db/schema.sql"}).reason == "policy_denied"
    assert not query(run, "select nickname from staff")
    db.write("db/schema.sql", f"{SCHEMA}ALTER TABLE staff ADD nickname text;\n")
    assert query(run, "select nickname from staff")
    shown = review(Home.of(db.project()), str(db.folder), None)
    assert "+ALTER TABLE staff ADD nickname text;" in shown.difference
    db.write("db/schema.sql", SCHEMA.replace("salary", "wage"))
    assert query(run, "select wage from staff").reason == "error"


def test_a_schema_as_windows_saves_it(db):
    (db.folder / "db/schema.sql").write_bytes(SCHEMA.replace("\n", "\r\n").encode("utf-8-sig"))
    assert query(db.run(), "select * from payroll").targets == ["table:payroll", "table:staff"]
    (db.folder / "db/schema.sql").write_text(SCHEMA, "utf-16")
    with pytest.raises(PolicyError, match=r"schema\.sql: is not UTF-8"):
        db.gate()


def test_an_extended_file_names_the_schema_from_its_own_folder(db):
    db.write("db/base.yaml", POLICY.replace("db/schema.sql", "schema.sql"))
    db.write("sayso.yaml", "version: 1\nextends: db/base.yaml\n")
    assert query(db.run(), "select * from staff")


SLIPS = [
    ("staff.salary", "staff.salery", "did you mean `salary`"),
    ("staff.salary", "staf.salary", "did you mean `staff`"),
    ("staff.salary", "salary", "does not say which table"),
    ("salary: pay_viewer", "salary: pay", "no relation `pay`"),
    ("write: writer", "write: editor", "no relation `editor`"),
    ("postgres", "postgresql", "postgres"),
    ("db/schema.sql", "schema.sql", "relative to the policy's folder"),
    ("read: reader", "functions: ['hr.f'], read: reader", "bare name"),
    (
        "    sql:",
        "    results: {items: ., id: id, type: table, relation: reader}\n    sql:",
        "any id",
    ),
    ("    sql:", "    risk: read\n    sql:", "cannot have `sql.write`"),
    ("    sql:", "    remember: targets\n    sql:", "every statement"),
    ("    sql:", "    input: {properties: {sql: {}}}\n    sql:", "no argument `query`"),
    ("    sql:", "    when: target != 'table:Staff'\n    sql:", "did you mean `staff`"),
    ("roles:", "deny: [{when: \"target == 'table:ofers'\"}]\nroles:", "did you mean `offers`"),
]


@pytest.mark.parametrize(("old", "new", "cause"), SLIPS)
def test_a_slip_stops_the_load(db, old, new, cause):
    db.edit_policy(old, new)
    assert cause in load_error(db)


def test_a_missing_extra_and_an_empty_schema_stop_the_load(db, monkeypatch):
    db.write("db/schema.sql", "-- nothing\n")
    with pytest.raises(PolicyError, match="has no CREATE TABLE"):
        db.gate()
    monkeypatch.setattr("sayso.policy.sql.find_spec", lambda name: None)
    assert "pip install '.[sql]'" in load_error(db)
