"""On a schema as pg_dump prints it, PostgreSQL's own privileges agree with the analysis.

Each statement runs as a role that is granted only the tables and the columns that Sayso found. If
Sayso missed one, PostgreSQL refuses the statement.
"""

import os
import re
import subprocess
from random import Random

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from sayso.base.errors import InputError
from sayso.sql.analysis import Analyser
from sayso.sql.schema import Schema
from tests.postgres import programs, shared_server
from tests.sql.generated import Generator

SCHEMA = """
CREATE TABLE staff (id int PRIMARY KEY, name int, salary int, team int);
CREATE TABLE teams (id int, name int, budget int);
CREATE TABLE offers (id int, salary int, staff int, note int);
CREATE VIEW payroll WITH (security_invoker) AS SELECT s.name, salary AS pay FROM staff s;
CREATE VIEW rich (who, funds) WITH (security_invoker) AS
    SELECT p.name, t.budget FROM payroll p, teams t WHERE pay > 5;

CREATE SCHEMA hr;
CREATE TYPE hr.stage AS ENUM ('new', 'done');
CREATE TABLE hr."Reviews" (
    id bigserial PRIMARY KEY, "Score" numeric(3, 1) CHECK ("Score" > 0), "user" text, key text,
    employee int REFERENCES staff ON DELETE CASCADE, stage hr.stage DEFAULT 'new', tags text[],
    body jsonb, at timestamptz DEFAULT now(),
    doubled numeric GENERATED ALWAYS AS ("Score" * 2) STORED);
COMMENT ON TABLE hr."Reviews" IS 'It''s; a table \\';
CREATE INDEX ON hr."Reviews" USING gin (body);
CREATE TABLE pay (id int GENERATED ALWAYS AS IDENTITY, amount int, year int)
    PARTITION BY LIST (year);
CREATE TABLE pay_2026 PARTITION OF pay FOR VALUES IN (2026);
CREATE FUNCTION lower(int) RETURNS int LANGUAGE plpgsql AS $$
    BEGIN CREATE TABLE decoy (id int); RETURN (SELECT max(salary) FROM staff); END $$;
CREATE FUNCTION top_pay(staff) RETURNS int LANGUAGE sql
    BEGIN ATOMIC SELECT max(amount) FROM pay; END;
CREATE VIEW hr.recent WITH (security_invoker) AS
    SELECT r.id, r.body ->> 'title' AS title, CASE WHEN stage = 'new' THEN 1 END AS open, t.name
    FROM hr."Reviews" r JOIN staff s ON s.id = r.employee LEFT JOIN teams t ON t.id = s.team
    WHERE at > now() - interval '7 days' AND key LIKE 'a%' AND key IN ('a', 'b')
    AND 'x' = ANY (tags);
CREATE MATERIALIZED VIEW totals AS SELECT team, sum(salary) AS total FROM staff GROUP BY team;
ALTER TABLE offers ENABLE ROW LEVEL SECURITY;
CREATE POLICY everything ON offers USING (true);
"""
STATEMENTS = """
select to_jsonb(s) from staff s
select s from staff s
select count(s.*) from staff s
select s.* from staff s
table staff
select 1, 2, 3 union table teams
select array(select salary from staff)
select * from (staff cross join teams)
select x from staff s, lateral (select s.salary as x) l
select a from staff s (a, b, c)
select distinct on (salary) name from staff
select count(*) filter (where salary > 5) from staff
select percentile_cont(0.5) within group (order by salary) from staff
select string_agg(name::text, ',' order by salary) from staff
select sum(id) over w from staff window w as (partition by salary)
select 1 from staff group by grouping sets ((salary), ())
select id from only staff limit (select max(budget) from teams)
select id from staff fetch first (select max(budget) from teams) rows only
select id from staff tablesample bernoulli ((select coalesce(max(budget), 1) from teams))
select extract(year from at), at at time zone key, tags[employee] from hr."Reviews"
select "user", "Score", doubled, body -> key, body #>> tags from hr."Reviews"
select substring(key from employee for 2), position(key in "user") from hr."Reviews"
select trim(key from "user") from hr."Reviews"
select key like "user" from hr."Reviews"
select u from hr."Reviews", unnest(tags) u
select e.key, e.value from hr."Reviews" r, jsonb_each(r.body) e
select g from staff, generate_series(1, salary) g
select title, name from hr.recent
select public.staff.salary from public.staff
with recursive r (n) as (select salary from staff union select n from r) select n from r
select id from staff where (id, salary) in (select id, budget from teams)
select id from staff where salary > all (select budget from teams) for update
values ((select max(salary) from staff))
update staff set (name, team) = (select name, budget from teams) where id = 1 returning salary
update staff s set name = t.budget from teams t where t.id = s.team
insert into staff (id) values (1) on conflict (id) do update set name = staff.salary
insert into staff (id) values (1) on conflict (id) do update set salary = excluded.team
insert into staff as s (id) values (1) on conflict (id) do update set name = 1 where s.salary > 1
delete from offers o using staff s where s.salary = o.note returning *
with gone as (delete from offers where id = 1 returning salary) select * from gone
""".strip().splitlines()


@pytest.fixture(scope="module")
def real():
    url = shared_server().new_database()
    with psycopg.connect(url) as database:
        database.execute(SCHEMA)
        database.execute("CREATE ROLE narrow; GRANT USAGE ON SCHEMA hr TO narrow")
        database.commit()
        dump = [programs() / "pg_dump", "--schema-only", url]
        text = subprocess.run(dump, check=True, capture_output=True, text=True).stdout
        yield database, Analyser(Schema(text, "postgres"))


def runs_with_only(database, analyser, usage, statement):
    """False if PostgreSQL finds some other fault in it. A missing privilege raises."""
    with database.transaction(force_rollback=True):
        for table in usage.reads | usage.writes:
            used = sorted(column for each, column in usage.columns if each == table)
            # Counting a table's rows takes the right to any one of its columns.
            used = used or [min(analyser.columns_of(table) - {"salary", "pay"})]
            listed = SQL(", ").join(map(Identifier, used))
            rights = "SELECT ({0}), UPDATE ({0})" + ", INSERT ({0}), DELETE" * (
                table in usage.writes
            )
            name = Identifier(*table.split("."))
            database.execute(SQL(f"GRANT {rights} ON {{1}} TO narrow").format(listed, name))
        database.execute("SET LOCAL ROLE narrow; SET LOCAL statement_timeout = '5s'")
        try:
            with database.transaction():
                database.execute(statement)
        except psycopg.errors.InsufficientPrivilege as error:
            raise AssertionError(f"{statement}\n{usage}") from error
        except psycopg.Error:
            return False
    return True


def test_the_dump_gives_the_tables_and_columns_that_the_database_has(real):
    database, analyser = real
    listed = database.execute(
        "SELECT c.oid::regclass::text, array_agg(attname::text) FROM pg_class c JOIN pg_attribute"
        " ON attrelid = c.oid WHERE attnum > 0 AND relkind IN ('r', 'p', 'v', 'm')"
        " AND relnamespace::regnamespace::text IN ('public', 'hr') GROUP BY 1"
    )
    found = {name: analyser.columns_of(name) for name in analyser.schema.tables}
    assert found == {name.replace('"', ""): set(columns) for name, columns in listed}


@pytest.mark.parametrize("statement", STATEMENTS)
def test_what_was_checked_is_all_that_postgres_asks_for(real, statement):
    database, analyser = real
    assert runs_with_only(database, analyser, analyser.usage(statement), statement)


def test_the_comparison_notices_a_missed_column(real):
    database, analyser = real
    with pytest.raises(AssertionError):
        runs_with_only(database, analyser, analyser.usage("select id from staff"), STATEMENTS[0])


def test_generated_statements_too(real):
    database, analyser = real
    generator, compared = Generator(Random(os.environ.get("SAYSO_TEST_SEED", "0"))), 0
    for _ in range(800 * int(os.environ.get("SAYSO_TEST_ROUNDS", "1"))):
        statement = re.sub(r"[\[\]`]", '"', generator.statement()).lower()
        try:
            usage = analyser.usage(statement)
        except InputError:
            continue
        compared += runs_with_only(database, analyser, usage, statement)
    print(f"{compared:,} compared")
    assert compared > 50


def test_what_privileges_do_not_show(real):
    usage = real[1].usage
    assert ("pay", "amount") in usage("select amount from pay_2026").columns
    assert ("staff", "salary") in usage("select total from totals").columns
    assert ("hr.Reviews", "Score") in usage('select doubled from hr."Reviews"').columns
    assert usage("delete from staff where id = 1").writes == {"staff", "hr.Reviews"}
    for hidden in (
        "select lower(1)",
        "select s.top_pay from staff s",
        "select * from decoy",
    ):
        with pytest.raises(InputError):
            usage(hidden)
