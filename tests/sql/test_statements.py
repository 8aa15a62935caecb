"""What statements are found to use, and which are refused, in each dialect."""

import pytest

from sayso.base.errors import InputError
from sayso.sql.analysis import Analyser
from sayso.sql.schema import Schema

SCHEMA = """
CREATE TABLE teams (id integer PRIMARY KEY, name text);
CREATE TABLE staff (
    id integer PRIMARY KEY, name text, salary numeric(10, 2),
    bonus numeric GENERATED ALWAYS AS (salary / 10) STORED,
    team integer REFERENCES teams (id) ON DELETE CASCADE, CHECK (salary > 0));
CREATE TABLE offers (id integer, salary integer, hired date);
CREATE VIEW payroll AS SELECT name, salary AS pay FROM staff;
CREATE VIEW directory AS SELECT name FROM staff;
CREATE VIEW magic AS SELECT secret(id) AS x FROM staff;
"""
DIALECTS = ("sqlite", "postgres", "mysql")
ANALYSERS = {dialect: Analyser(Schema(SCHEMA, dialect)) for dialect in DIALECTS}


def each(cases):
    """A case is for every dialect, unless it starts with the names of some."""
    for case in cases:
        named, _, text = case.rpartition(" :: ")
        yield from ((dialect, text) for dialect in named.split() or DIALECTS)


USES_SALARY = [
    "select * from staff",
    "select s.* from teams t join staff s on s.team = t.id",
    "select 100 as id, SALARY from staff where id = 200",
    "select name from staff where salary > 5",
    "select name from staff order by salary",
    "select name as salary from staff group by id having max(salary) > 5",
    "select rank() over (order by salary) from staff",
    "select bonus from staff",
    "select pay from payroll",
    "select id from staff join offers using (salary)",
    "select 1 from staff natural join offers",
    "with x as (select * from staff) select name from x",
    "postgres mysql :: with staff as (select * from staff) select name from staff",
    "select (select salary) from staff",
    "select (select 1 from teams a join teams b on salary > 1, offers) from staff",
    "select name from teams; select salary from staff",
    "select name from teams union select salary from staff",
    "update staff set salary = 1 where id = 1",
    "update staff set name = salary where id = 1",
    "insert into staff values (1, 'x', 3, 4, 5)",
    "insert into offers (id) select salary from staff",
    "sqlite :: select strftime('%Y', 'now', [salary]) from 'staff'",
    "sqlite postgres :: delete from staff where id = 1 returning *",
    "postgres :: select s from staff s",
    "postgres :: select row_to_json(staff) from public.staff",
    "postgres :: select count(s.*) from staff s",
    "postgres :: select c from staff s (a, b, c)",
    "postgres :: select date_trunc(salary::text, now()) from staff",
    "postgres :: select x from staff, lateral (select salary) l (x)",
    "postgres :: table staff",
    "mysql :: select `sàlary` from staff",
    "mysql :: select date_add(now(), interval salary day) from staff",
]
LEAVES_SALARY = [
    "select count(*) from staff",
    "-- the names\nselect name /* only */ from staff where name = 'it''s salary';",
    "select salary from offers",
    "select o.salary, s.name from staff s join offers o on o.id = s.id",
    "select name from staff where id in (select id from offers where salary > 5)",
    "select name from directory",
    "select team, count(*) as n from staff group by team order by n desc limit 5",
    "select name from staff union select name from teams order by name",
    "with e as (select e.id from staff e) select e.id from e",
    "select t.n from (select count(*) as n from staff t where t.id > 1) t",
    "with recursive n (x) as (select 1 union select x + 1 from n where x < 5) select x from n",
    "select cast(id as char), lower(name), substring(name, 1, 2), trim(name) from staff",
    "select case when id in (1, 2) then 'a' else null end from staff where name like 'a%'",
    "insert into staff (id, name) values (1, 'x')",
    "sqlite :: select value, group_concat(name, ',') from staff, json_each('[1]') where id = ?",
    "sqlite postgres :: insert into teams (id) values (1) on conflict (id) do update set name = excluded.name",  # noqa: E501
    "postgres :: select extract(year from hired), date_trunc('month', hired) from offers",
    "postgres :: select string_agg(name, ', ' order by id), array_agg(distinct team) from staff",
    "postgres :: select g, count(*) filter (where id > $1) from staff, generate_series(1, 3) g",
    "postgres :: select distinct on (team) name from staff where id = any(array[1, 2])",
    "postgres :: select percentile_cont(0.5) within group (order by id) from staff",
    "postgres :: select hired from offers where hired > current_date - interval '1 day'",
    "mysql :: select group_concat(name separator ','), if(id, 1, 2) from `staff` limit 1, 2",
    "mysql :: select timestampdiff(year, hired, now()) from offers",
]


@pytest.mark.parametrize(("dialect", "text"), list(each(USES_SALARY)))
def test_a_column_is_found_wherever_it_is_used(dialect, text):
    assert ("staff", "salary") in ANALYSERS[dialect].usage(text).columns


@pytest.mark.parametrize(("dialect", "text"), list(each(LEAVES_SALARY)))
def test_everyday_queries_pass_without_the_column(dialect, text):
    assert ("staff", "salary") not in ANALYSERS[dialect].usage(text).columns


CHANGES = {
    "select name from directory": ("read", False, "directory staff", ""),
    "insert into offers (id) select id from teams": ("write", False, "teams", "offers"),
    "update offers set salary = 1 where id = 2": ("write", False, "offers", "offers"),
    "update offers set salary = 1": ("destructive", True, "", "offers"),
    "delete from offers where id = 2": ("destructive", False, "offers", "offers"),
    "delete from offers where 1 = 1": ("destructive", True, "", "offers"),
    "delete from teams where id = 1": ("destructive", False, "teams", "staff teams"),
    "select 1; drop table offers": ("destructive", True, "", "offers"),
    "postgres mysql :: truncate table offers": ("destructive", True, "", "offers"),
    "sqlite :: insert or replace into offers (id) values (1)": ("destructive", False, "", "offers"),
    "postgres :: with d as (delete from offers returning 1) select 1": (
        *("destructive", True, "", "offers"),
    ),
    "postgres :: update offers o set id = 1 from teams t where t.id = o.id": (
        *("write", False, "offers teams", "offers"),
    ),
    "mysql :: update teams t join offers o on 1 set o.id = 1 where t.id = 2": (
        *("write", False, "offers teams", "offers teams"),
    ),
}


@pytest.mark.parametrize("case", CHANGES)
def test_the_statement_gives_the_risk_and_the_tables(case):
    for dialect, text in each([case]):
        found = ANALYSERS[dialect].usage(text)
        tables = (" ".join(sorted(names)) for names in (found.reads, found.writes))
        assert (found.risk, bool(found.wipes), *tables) == CHANGES[case]


REFUSED = {
    "select * from sqlite_master": "no table `sqlite_master`",
    "select * from hidden, (with hidden as (select 1) select * from hidden) x": "no table",
    "select wage from staff": "no column `wage`",
    "select 1 as rowid from staff where rowid = 1": "no column `rowid`",
    "select x from magic": "the view `magic` cannot be followed",
    "select load_file('/etc/passwd')": "`load_file` is not known",
    "select query_to_xml('select * from staff', true, true, '')": "`query_to_xml` is not known",
    "select set_config('app.user', 'dana', false)": "`set_config` is not known",
    "select other.lower(name) from staff": "cannot be checked",
    "select name into copy from staff": "cannot be",
    "create table copy as select * from staff": "`CREATE` cannot be checked",
    "alter table staff rename column salary to wage": "`ALTER` cannot be checked",
    "commit; select 1": "`COMMIT` cannot be checked",
    "set role admin": "cannot be",
    "explain select 1": "cannot be",
    "drop view payroll": "`DROP VIEW` cannot be checked",
    "select 1 /* /* */ , salary from staff -- */": "comment",
    "select 1 /*!50000 , salary */ from staff": "comment",
    "select 1 -- x\r, salary from staff": "cannot be|comment",
    "select 1 {# , salary #} from staff": "comment|cannot be",
    r"select '\', salary, '' from staff -- '": "backslash",
    "select name from staff where": "cannot be read",
    "select 'open": "never closed",
    " ; ": "no statement",
    "select " + "(" * 3000 + "1" + ")" * 3000: "nested too deeply|cannot be read",
    "select 1" + " " * 50_000: "longer than 50,000",
    "sqlite :: with c as (select salary) select (select * from c) from staff": "no column",
    "sqlite :: attach 'x.db' as x": "cannot be",
    "sqlite :: pragma table_info(staff)": "cannot be",
    "sqlite :: select * from pragma_table_info('staff')": "is not known",
    'sqlite :: select name from staff where name = "mina"': "single quotes",
    "sqlite :: select staff.'salary' from staff": "other than a name",
    "sqlite :: select 1 from teams where id in staff": "needs a list",
    "sqlite :: select $a(') , salary from staff --')": "cannot be|comment",
    "postgres :: select g.pg_read_file from unnest(array['/etc/passwd']) g": "no column",
    "postgres :: select ('/etc/passwd'::text).pg_read_file": "cannot be checked",
    "postgres :: select s.row_to_json from staff s": "no column",
    'postgres :: select U&"sal\\0061ry" from staff': "cannot be checked",
    'postgres :: select 1 from "STAFF"': "no table `STAFF`",
    "postgres :: select $$x$$": "cannot be|comment",
    "postgres :: copy staff to stdout": "cannot be",
    "postgres :: truncate teams cascade": "CASCADE",
    "postgres mysql :: with a as (select * from b), b as (select 1) select * from a": "no table",
    "mysql :: select 1 --salary\nfrom staff; select @x": "cannot be checked",
    "mysql :: select name from staff into outfile '/tmp/x'": "cannot be",
}


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case[:70])
def test_what_cannot_be_resolved_is_refused_with_its_cause(case):
    for dialect, text in each([case]):
        with pytest.raises(InputError, match=REFUSED[case]):
            ANALYSERS[dialect].usage(text)
