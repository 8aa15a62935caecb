"""An MCP server that starts at once and answers each call with what it got.

Its arguments are the pages of its tool list, as JSON.
"""

import json
import os
import sys
import time

pages = [json.loads(page) for page in sys.argv[1:]]
for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" not in message:
        continue
    params = message.get("params", {})
    arguments = params.get("arguments", {})
    if "exit" in arguments:
        sys.exit(arguments["exit"])
    time.sleep(arguments.get("sleep", 0))
    result = {"got": params, "pid": os.getpid(), "environment": [*os.environ]}
    if message["method"] == "tools/list":
        at = int(params.get("cursor", 0))
        result = {"tools": pages[at]} | ({"nextCursor": f"{at + 1}"} if pages[at + 1 :] else {})
    print("a stray line, as careless servers print")
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
