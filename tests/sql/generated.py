"""Random SQL over a small schema, and what SQLite's authorizer says that it touches."""

import sqlite3

SCHEMA = """
CREATE TABLE staff (id INT, name TEXT, salary INT, team INT);
CREATE TABLE teams (id INT, name TEXT, budget INT);
CREATE TABLE "Offers" (id INT, "Salary" INT, [staff] INT, note TEXT);
CREATE VIEW payroll AS SELECT s.name, salary AS pay FROM staff s;
CREATE VIEW rich (who, funds) AS SELECT p.name, t.budget FROM payroll p, teams t WHERE pay > 5;
"""
TABLES = {
    "staff": ["id", "name", "salary", "team"],
    "teams": ["id", "name", "budget"],
    "offers": ["id", "salary", "staff", "note"],
    "payroll": ["name", "pay"],
    "rich": ["who", "funds"],
}
# Aliases that are also tables and columns, so that names hide one another.
ALIASES = ["a", "b", "c", "staff", "teams", "salary", "name", "pay"]


class Generator:
    def __init__(self, random):
        self.random = random
        self.pick = random.choice

    def chance(self, share):
        return self.random.random() < share

    def spelled(self, name):
        name = self.pick([name, name, name.upper(), name.title()])
        return self.pick([name, name, name, f'"{name}"', f"[{name}]", f"`{name}`"])

    def script(self):
        return self.pick(["; ", ";\n-- next\n", " /* ; */ ; "]).join(
            self.statement() for _ in range(self.pick([1, 1, 1, 2]))
        )

    def statement(self):
        table = self.pick(["staff", "teams", "offers"])
        name, seen = self.spelled(table), [(table, TABLES[table])]
        column, value = self.spelled(self.pick(TABLES[table])), self.value(seen, {}, 2)
        where = f" WHERE {self.value(seen, {}, 2)}" * self.chance(0.7)
        back = f" RETURNING {self.pick(['*', column])}" * self.chance(0.2)
        return self.pick(
            [
                *[self.query([], {}, 3)[0]] * 6,
                f"UPDATE {name} SET {column} = {value}{where}{back}",
                f"DELETE FROM {name}{where}{back}",
                f"INSERT INTO {name} ({column}) {self.query([], {}, 2, 1)[0]}{back}",
            ]
        )

    def query(self, outer, ctes, depth, width=None):
        """Its text, and the names of its columns."""
        head, ctes = "", dict(ctes)
        if depth and self.chance(0.25):
            name = self.pick(ALIASES)
            # SQLite reads a CTE where it is used, so it may name any table around that place.
            body, ctes[name] = self.query(outer + list(TABLES.items())[:1], ctes, depth - 1)
            head = f"WITH {self.spelled(name)} AS ({body}) "
        text, names = self.select(outer, ctes, depth, width)
        if self.chance(0.1):
            other = self.select(outer, ctes, 0, len(names))[0]
            text += f" {self.pick(['UNION', 'UNION ALL', 'EXCEPT'])} {other}"
        return head + text, names

    def select(self, outer, ctes, depth, width):
        own, tables = [], ""
        for position in range(self.pick([0, 1, 1, 1, 1, 2, 2, 3])):
            text, source = self.source(outer, ctes, depth)
            own.append(source)
            on = f" ON {self.value(own + outer, ctes, depth - 1)}"
            using = f" USING ({self.spelled(self.pick(source[1]))})"
            joins = [f", {text}", f" JOIN {text}{on}", f" LEFT JOIN {text}{on}"]
            joins += [f" JOIN {text}{using}", f" NATURAL JOIN {text}"]
            tables += self.pick(joins) if position else f" FROM {text}"
        seen = own + outer
        if own and width is None and self.chance(0.25):
            alias, names = self.pick(own)
            every = [name for _, each in own for name in each]
            shown, names = self.pick([("*", every), (f"{self.spelled(alias)}.*", names)])
        else:
            names = [self.pick(ALIASES) for _ in range(width or self.pick([1, 2]))]
            shown = ", ".join(f"{self.value(seen, ctes, depth)} AS {name}" for name in names)
        text = f"SELECT {shown}{tables}"
        for clause in (" WHERE ", " GROUP BY ", " ORDER BY "):
            if self.chance(0.25):
                text += clause + self.pick([self.value(seen, ctes, depth), self.pick(names)])
        return text, names

    def source(self, outer, ctes, depth):
        alias = self.pick(ALIASES)
        if depth > 0 and self.chance(0.2):
            text, names = self.query(outer, ctes, depth - 1)
            return f"({text}) {self.spelled(alias)}", (alias, names)
        name = self.pick([*TABLES, *ctes, *ctes, *ctes])
        text = "main." * (name not in ctes and self.chance(0.1)) + self.spelled(name)
        names = ctes.get(name) or TABLES[name]
        if self.chance(0.5):
            return f"{text} AS {self.spelled(alias)}", (alias, names)
        return text, (name, names)

    def value(self, seen, ctes, depth):
        if depth > 0 and self.chance(0.2):
            query = self.query(seen, ctes, depth - 1, 1)[0]
            return self.pick([f"({query})", f"EXISTS ({query})", f"2 IN ({query})"])
        if not seen:
            return "'x'"
        alias, names = self.pick(seen)
        column = f"{self.spelled(alias)}." * self.chance(0.5) + self.spelled(self.pick(names))
        forms = ["{}", "{}", "{}", "{} > 1", "coalesce(NULL, {})", "CAST({} AS TEXT)"]
        forms += ["CASE WHEN {} THEN 1 END", "strftime('%Y', 'now', {})", "'it''s' || {}"]
        return self.pick(forms).format(column)


class Oracle:
    def __init__(self):
        self._database = sqlite3.connect(":memory:", cached_statements=0)
        self._database.executescript(SCHEMA)
        self._database.set_authorizer(self._note)

    def touched(self, script):
        """The tables read, the tables written and the columns; None if SQLite refuses it."""
        self._reads, self._writes, self._columns = set(), set(), set()
        try:
            self._database.executescript(script)
        except sqlite3.Error:
            return None
        return self._reads, self._writes, self._columns

    def _note(self, action, table, column, database, _view):
        writes = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
        if action in (sqlite3.SQLITE_READ, *writes) and table.lower() in TABLES:
            # With no column, it reports the name of a CTE too, in no database.
            if column or database or action in writes:
                (self._writes if action in writes else self._reads).add(table.lower())
            if column:
                self._columns.add((table.lower(), column.lower()))
        return sqlite3.SQLITE_OK
