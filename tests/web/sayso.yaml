version: 1
extends: coding
model: |
  model
    schema 1.1
  type user
  type group
    relations
      define member: [user]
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
  staff: {members: ["user:*"], permissions: ["hr:use"]}
  hr: {members: ["group:hr#member"], permissions: ["hr:use"]}
agents:
  assistant: {scope: ["hr:use"], lifetime: 30m}
  lead: {scope: ["hr:use"], lifetime: 8h, leader: true}
operations:
  evaluation.read:
    permission: "hr:use"
    risk: read
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
  evaluation.search:
    permission: "hr:use"
    risk: read
    target: none
  leave.request:
    permission: "hr:use"
    risk: write
    target: {from: employeeId, type: employee, relation: account}
    approvers: {relation: boss}
  salary.export:
    permission: "hr:use"
    risk: write
    target: none
    approvers: {role: hr}
grants: {max: 90m}
exceptions:
  release: {tier: low, commands: ["make release*"]}
  deploy: {tier: high, commands: ["make deploy*"], person_only: true}
