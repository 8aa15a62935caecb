"""Every command, by job. Help and completion read this, and so import none of the commands."""

# The name, then `module:command` in this package, then its line in `sayso --help`.
JOBS = {
    "Guard a coding agent": {
        "install": ("hosts:install", "Add Sayso's hooks to a host, such as Claude Code."),
        "doctor": ("hosts:doctor", "Test the hooks, and report what would weaken them."),
        "trust": ("trust:trust", "Review a changed policy, and accept it for the hooks."),
        "daemon": ("hosts:daemon", "Manage the background process that answers hooks."),
        "uninstall": ("hosts:uninstall", "Take Sayso's hooks out of a host."),
    },
    "Answer requests": {
        "inbox": ("inbox:inbox", "Answer requests as they come."),
        "approve": ("inbox:approve", "Show one request, and take your answer."),
        "reject": ("inbox:reject", "Refuse a request."),
        "notify": ("notify:notify", "Turn desktop notifications on or off."),
        "rules": ("rules:rules", 'List, add and remove remembered "always" answers.'),
        "suggest": ("learning:suggest", "Offer rules for what you keep approving."),
        "mode": ("authority:mode", "Show or set how much runs without a question."),
    },
    "See what happened": {
        "report": ("report:report", "Sum up what agents did, and what is still blocked."),
        "undo": ("sandbox:undo", "Bring files back to before a confined command."),
        "audit": ("audit:audit", "List, export and verify the record."),
        "why": ("audit:why", "Explain one recorded decision."),
    },
    "Write and test a policy": {
        "init": ("policy:init", "Write a starting policy."),
        "map": ("mapping:map_name", "Add a tool, a program or an MCP server to it."),
        "check": ("calls:check", "Decide a call as a dry run, with the evidence."),
        "can": ("learning:can", "Show what a user and an agent may do, and why."),
        "test": ("testing:test", "Run policy tests, and OpenFGA .fga.yaml files."),
        "replay": ("learning:replay", "Decide recorded calls again under another policy."),
        "relations": ("relations:relations", "Manage relationships, and list who has access."),
        "schema": ("policy:schema", "Print the policy's JSON Schema, for editors."),
    },
    "Guard your own tools": {
        "mcp": ("mcp:mcp", "Stand in front of an MCP server, and decide each call."),
        "pin": ("pins:pin", "Review an MCP server's tools, and pin them."),
        "authorize": ("calls:authorize", "Decide a call, and record it."),
        "exec": ("sandbox:execute", "Decide a shell command, and run it in the sandbox."),
        "run": ("runs:run", "Start, list and end runs."),
    },
    "Run a team of agents": {
        "launch": ("runs:launch", "Start an agent in a run of its own."),
        "exception": ("exceptions:exception", "Request and verify exceptions."),
        "grant": ("authority:grant", "Let a leader approve some exceptions for a while."),
        "grants": ("authority:grants", "List and revoke grants."),
        "handoff": ("handoff:handoff", "Check the notes that one agent left for the next."),
    },
    "Run a server": {
        "serve": ("serve:serve", "Serve the HTTP API and the web inbox."),
        "policy": ("publishing:policy", "Publish a policy, list its versions, or roll back."),
        "stop": ("stops:stop", "Stop an agent, a user or everything."),
        "resume": ("stops:resume", "Lift a stop."),
        "keys": ("keys:keys", "List, make and revoke application keys."),
        "enrol": ("people:enrol", "Print a link with which a person makes a passkey."),
        "people": ("people:people", "List and remove those who can sign in."),
        "migrate": ("migrate:migrate", "Move the store into a PostgreSQL database."),
    },
    "Set up your shell": {
        "completion": ("completion:completion", "Print tab completion for bash, zsh or fish."),
    },
}
COMMANDS = {name: entry for commands in JOBS.values() for name, entry in commands.items()}
