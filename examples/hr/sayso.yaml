# Who may read and write evaluations through an agent. README.md shows how to try it.
version: 1
mode: ask                      # reads run; a write waits for a person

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
      define evaluation_viewer: account or manager from org
      define evaluation_author: manager from org but not account

roles:
  staff: {members: ["user:*"], permissions: ["evaluation:read"]}
  heads:
    members: ["org:eng#head", "org:web#head", "org:sales#head"]
    permissions: ["evaluation:write"]

agents:
  assistant: {scope: ["evaluation:read", "evaluation:write"], lifetime: 30m}

vars:
  open_periods: [2025-H2, 2026-H1, 2026-H2]

conditions:
  allowed_evaluation_period: args.period in vars.open_periods

# The server also has `export_evaluations`. It is not here, so no agent sees it or can call it.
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

  evaluation.search:
    tools: [search_evaluations]
    permission: "evaluation:read"
    risk: read
    input:
      type: object
      required: [period]
      properties: {period: {type: string}, text: {type: string}}
    target: none               # it names nobody, so its result is filtered instead
    results: {items: hits, id: employeeId, type: employee, relation: evaluation_viewer}
    when: [allowed_evaluation_period]

  evaluation.write:
    tools: [write_evaluation]
    permission: "evaluation:write"
    risk: write
    input:
      type: object
      required: [employeeId, period, rating, comment]
      properties:
        employeeId: {type: integer}
        period: {type: string}
        rating: {type: integer, minimum: 1, maximum: 5}
        comment: {type: string}
    target: {from: employeeId, type: employee, relation: evaluation_author}
    when: [allowed_evaluation_period]
    redact: [comment]
