version: 1
mode: auto

model: |
  model
    schema 1.1
  type user
  type table
    relations
      define writer: [user]
      define reader: [user, user:*] or writer
      define pay_viewer: [user]

roles:
  staff: {members: ["user:*"], permissions: ["db:use"]}
agents:
  assistant: {scope: ["db:use"]}

operations:
  db.query:
    tools: [query]
    permission: "db:use"
    input: {required: [sql], properties: {sql: {type: string}}}
    sql:
      from: sql
      dialect: postgres
      schema: schema.sql
      read: reader
      write: writer
      columns: {staff.salary: pay_viewer}

deny:
  - {effects: [database-destroy], reason: no agent empties a table}
