# What `extends: coding` brings in: the tools of a coding agent, for any user and any agent name.
version: 1

roles:
  developer:
    members: ["user:*"]
    permissions: &coding
      ["shell:execute", "files:read", "files:write", "web:fetch", "agent:spawn", "tools:use"]

agents:
  "*": {scope: *coding, lifetime: 24h}

operations:
  shell.execute:
    permission: "shell:execute"
    command: command
    input:
      required: [command]
      properties: {command: {type: string}, description: {}, timeout: {}}
  filesystem.read:
    permission: "files:read"
    files: [{from: path, access: read}]
    input:
      properties: {path: {}, offset: {}, limit: {}, pattern: {}, encoding: {}}
  filesystem.list:
    permission: "files:read"
    files: [{from: path, access: list}]
    input:
      properties: {path: {}, pattern: {}}
  filesystem.write:
    permission: "files:write"
    files: [{from: path, access: write}]
    input:
      properties:
        {path: {}, content: {}, old_string: {}, new_string: {}, replace_all: {}, edits: {},
         append: {}, encoding: {}}
  filesystem.delete:
    permission: "files:write"
    files: [{from: path, access: delete}]
    input:
      properties: {path: {}, recursive: {}}
  filesystem.patch:
    permission: "files:write"
    files:
      - {from: write, access: write, optional: true}
      - {from: delete, access: delete, optional: true}
    input:
      properties: {write: {}, delete: {}, patch: {type: string}}
  web.fetch:
    permission: "web:fetch"
    risk: execute
    url: url
    input:
      properties: {url: {}, prompt: {}}
  web.search:
    permission: "web:fetch"
    risk: execute
    target: none
    remember: targets
  agent.spawn:                 # each call that the new agent makes is judged on its own
    permission: "agent:spawn"
    risk: read
    target: none
    remember: targets
  agent.schedule:
    permission: "agent:spawn"
    risk: execute
    target: none
  agent.bookkeeping:           # to-do lists, plans and questions to the user
    permission: "tools:use"
    risk: read
    target: none
    remember: targets

exceptions:
  same-branch:
    tier: low
    effects: [shared-branch]
    lasts: 1h
    description: another agent is writing this branch
  cross-domain: {tier: low, description: a change across domains}
  docs-rules: {tier: low, description: looser rules for documentation}
  protected-branch:
    tier: medium
    effects: [protected-branch]
    description: writes a protected branch
  bulk-dependencies:
    tier: medium
    effects: [bulk-dependencies]
    description: changes many dependencies at once
  breaking-api: {tier: medium, description: a breaking change to an API}
  database-destroy:
    tier: high
    effects: [database-destroy]
    description: destroys data in a database
  force-push: {tier: high, effects: [force-push], description: overwrites remote history}
  external-change:
    tier: high
    effects: [external-change]
    description: changes a system beyond this machine
  env-edit: {tier: high, effects: [env-edit], description: changes a .env file}

branches:
  protected: [main, master]

paths:
  read:                        # installed packages and skills
    - /**/site-packages
    - /**/dist-packages
    - /**/node_modules
    - /**/lib/python3*
    - /usr/include
    - ~/.cargo/registry
    - ~/.rustup/toolchains
    - ~/go/pkg/mod
    - ~/.m2/repository
    - ~/.gradle/caches/modules-2
    - ~/.nuget/packages
    - ~/.agents/skills
    - ~/.claude/CLAUDE.md
    - ~/.claude/plugins
    - ~/.claude/skills
    - ~/.codex/skills
    - ~/.gemini/extensions
    - ~/.gemini/skills
