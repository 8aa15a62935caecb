"""An MCP server that runs any SQL, as the user whom `sayso mcp --forward-user` names.

Usage: python server.py DATABASE_URL
"""

import json
import os
import sys

import psycopg
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from psycopg.rows import dict_row


def sql_server(url: str, user: str) -> MCPServer:
    server = MCPServer("sql", log_level="WARNING")

    @server.tool(structured_output=False)
    def query(sql: str) -> str:
        """Run SQL on the tables teams, staff and notes."""
        try:
            with psycopg.connect(url, row_factory=dict_row) as database:
                # Sayso refuses SET and set_config, so a statement cannot undo these two.
                database.execute("SET LOCAL ROLE agents")
                database.execute("SELECT set_config('app.user', %s, true)", [user])
                done = database.execute(sql)
                answer = done.fetchall() if done.description else {"changed": done.rowcount}
        except psycopg.Error as error:
            raise ToolError(error.diag.message_primary or "the database is away") from None
        return json.dumps(answer, default=str)

    return server


if __name__ == "__main__":
    if len(sys.argv) != 2 or "SAYSO_USER" not in os.environ:
        sys.exit("Usage: sayso mcp --forward-user … -- python server.py DATABASE_URL")
    sql_server(sys.argv[1], os.environ["SAYSO_USER"]).run()
