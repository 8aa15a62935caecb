project: hr
version: 1
mode: ask
model: |
  model
    schema 1.1
  type user
  type org
    relations
      define parent: [org]
      define head: [user]
      define manager: head or manager from parent
  type employee
    relations
      define account: [user]
      define org: [org]
      define boss: manager from org
      define evaluation_viewer: account or manager from org
roles:
  staff:  {members: ["user:*"], permissions: ["evaluation:read"]}
  people:
    members: ["user:dana", "org:hr#manager"]
    permissions: ["evaluation:write", "files:write"]
agents:
  assistant: {scope: ["evaluation:read", "evaluation:write", "files:write"], lifetime: 30m}
  lead:      {scope: ["evaluation:read"], lifetime: 8h, leader: true}
vars:
  open_periods: [2025-H2, 2026-H1, 2026-H2]
conditions:
  allowed_evaluation_period: args.period in vars.open_periods
operations:
  evaluation.read:
    tools: [read_evaluation]
    permission: "evaluation:read"
    risk: read
    input:
      type: object
      required: [employeeId, period]
      properties: {employeeId: {type: integer}, period: {type: string}}
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
    when: [allowed_evaluation_period]
  evaluation.compare:
    permission: "evaluation:read"
    risk: read
    target: {from: "items[].id", type: employee, relation: evaluation_viewer}
  evaluation.write:
    tools: [write_evaluation]
    permission: "evaluation:write"
    risk: write
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
    redact: [comment]
  evaluation.search:
    permission: "evaluation:read"
    risk: read
    target: none
    results: {items: hits, id: employeeId, type: employee, relation: evaluation_viewer}
  file.move:
    tools: [move_file]
    permission: "files:write"
    files: [{from: source, access: delete}, {from: destination, access: write}]
deny:
  - operations: [evaluation.read]
    when: "has(context.region) && context.region == 'offshore'"
    reason: onshore only
exceptions:
  same-branch: {tier: low}
  old-period: {tier: medium, operations: [evaluation.read], when: "args.period < '2026'"}
