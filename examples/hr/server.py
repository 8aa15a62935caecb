"""An HR system as an MCP server. It checks nothing: whoever reaches it can read every row.

Usage: python server.py [DATABASE]. Without a file, the database is in memory.
"""

import sqlite3
import sys
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

SELECT = """
SELECT employee AS employeeId, name, period, rating, comment
FROM evaluations JOIN employees ON id = employee
"""


class Evaluation(BaseModel):
    employeeId: int
    name: str
    period: str
    rating: int
    comment: str


class Found(BaseModel):
    hits: list[Evaluation]
    total: int


def open_database(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None)
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA foreign_keys = ON")
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        database.executescript(Path(__file__).with_name("seed.sql").read_text(encoding="utf-8"))
    return database


def hr_server(database: sqlite3.Connection) -> MCPServer:
    server = MCPServer("hr", log_level="WARNING")

    def select(where: str, *values: object) -> list[Evaluation]:
        return [Evaluation(**row) for row in database.execute(f"{SELECT} WHERE {where}", values)]

    @server.tool()
    async def read_evaluation(employeeId: int, period: str) -> Evaluation:
        """Read one employee's evaluation for a period, such as 2026-H1."""
        if not (found := select("employee = ? AND period = ?", employeeId, period)):
            raise ToolError(f"employee {employeeId} has no evaluation for {period}")
        return found[0]

    @server.tool()
    async def search_evaluations(period: str, text: str = "") -> Found:
        """Find the evaluations of a period whose comment holds some text."""
        hits = select("period = ? AND instr(lower(comment), lower(?))", period, text)
        return Found(hits=hits, total=len(hits))

    @server.tool()
    async def write_evaluation(employeeId: int, period: str, rating: int, comment: str) -> str:
        """Write or replace one employee's evaluation for a period."""
        row = (employeeId, period, rating, comment)
        database.execute("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?)", row)
        return "Saved."

    @server.tool()
    async def export_evaluations() -> list[Evaluation]:
        """Export every evaluation."""
        return select("TRUE")

    return server


if __name__ == "__main__":
    hr_server(open_database(sys.argv[1] if len(sys.argv) > 1 else ":memory:")).run()
