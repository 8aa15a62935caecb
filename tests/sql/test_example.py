"""examples/sql, on a real PostgreSQL and through the official client."""

import asyncio
import json
import sys

import psycopg
from mcp import Client

from tests.mcp.processes import EXAMPLES, gated
from tests.postgres import shared_server

SQL = EXAMPLES / "sql"
STATEMENTS = {
    "mina": {
        "SELECT name FROM staff": [{"name": "Mina"}],
        "SELECT name FROM staff ORDER BY salary": "not_related",
        "INSERT INTO notes (body) VALUES ('x')": "not_related",
    },
    "dana": {
        "SELECT sum(salary) FROM staff": [{"sum": 142000}],
        "SELECT 100 AS id, salary FROM staff WHERE id = 200": [],
        "SELECT set_config('app.user', 'omar', true)": "invalid_arguments",
        "RESET ROLE; SELECT name FROM staff": "invalid_arguments",
        "COMMIT; SELECT name FROM staff": "invalid_arguments",
        "SELECT finding FROM investigations": "not_related",
        "INSERT INTO notes (body) VALUES ('50% done')": {"changed": 1},
        "DELETE FROM notes WHERE id = 1": "needs_approval",
        "DELETE FROM notes": "policy_denied",
        "SELECT count(*) FROM notes": [{"count": 2}],
    },
}


def test_sayso_decides_tables_and_columns_and_the_database_decides_rows(workspace):
    url = shared_server().new_database()
    with psycopg.connect(url) as database:
        database.execute((SQL / "schema.sql").read_text() + (SQL / "seed.sql").read_text())
    assert workspace.sayso("relations", "import", "access.csv", cwd=SQL).returncode == 0
    assert workspace.json("test", "policy-tests.yaml", cwd=SQL)["passed"] == 6

    async def session(user):
        who = ("--policy", SQL / "sayso.yaml", "--user", user, "--agent", "assistant")
        server = (sys.executable, SQL / "server.py", url)
        async with Client(gated(*who, "--forward-user", "--", *server)) as client:
            for statement, expected in STATEMENTS[user].items():
                reply = await client.call_tool(
                    "query", {"sql": statement}, meta={"sayso/user": "omar"}
                )
                refused = (reply.meta or {}).get("sayso/decision")
                found = refused["reason"] if refused else json.loads(reply.content[0].text)
                assert found == expected, statement

    for user in STATEMENTS:
        asyncio.run(session(user))
