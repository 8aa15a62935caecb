# Sayso's policy for this project. `sayso schema` prints a JSON Schema for your editor.
# To try it:
#   sayso relations add user:dana owner document:1
#   sayso check read_document --args '{"documentId": 1}' --user dana --agent assistant
version: 1
mode: ask            # reads run; anything else waits for a person

model: |             # who can stand in which relation to what, in the OpenFGA language
  model
    schema 1.1
  type user
  type document
    relations
      define owner: [user]
      define viewer: [user] or owner

roles:
  staff: {members: ["user:*"], permissions: ["document:read"]}

agents:
  assistant: {scope: ["document:read"], lifetime: 30m}

operations:          # a tool that is not listed here is refused
  document.read:
    tools: [read_document]
    permission: "document:read"
    risk: read
    input:
      type: object
      required: [documentId]
      properties: {documentId: {type: integer}}
    target: {from: documentId, type: document, relation: viewer}
