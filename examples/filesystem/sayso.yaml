# A policy for @modelcontextprotocol/server-filesystem 2026.8.31. Copy it into the folder that
# the agent works on, which makes that folder the project, and give your MCP client:
#
#   sayso mcp --policy /home/mina/notes/sayso.yaml --user mina --agent assistant -- \
#     npx -y @modelcontextprotocol/server-filesystem@2026.8.31 /home/mina/notes
#
# Reads in the project run. A write, a move, a secret file or a path outside waits for a person.
version: 1
mode: ask

roles:
  everyone: {members: ["user:*"], permissions: ["files:read", "files:write"]}

agents:
  assistant: {scope: ["files:read", "files:write"], lifetime: 8h}

operations:
  file.read:
    tools: [read_text_file, read_media_file, read_file]
    permission: "files:read"
    files: [{from: path, access: read}]
    input:
      properties: {path: {type: string}, head: {type: number}, tail: {type: number}}
  file.read_many:
    tools: [read_multiple_files]
    permission: "files:read"
    files: [{from: "paths[]", access: read}]
    input:
      properties: {paths: {type: array, items: {type: string}}}
  file.list:                   # names and sizes, never contents
    tools: [list_directory, list_directory_with_sizes, directory_tree, search_files, get_file_info]
    permission: "files:read"
    files: [{from: path, access: list}]
    input:
      properties:
        path: {type: string}
        sortBy: {type: string}
        pattern: {type: string}
        excludePatterns: {type: array, items: {type: string}}
  file.roots:
    tools: [list_allowed_directories]
    permission: "files:read"
    risk: read
    target: none
    input: {properties: {}}
  file.write:
    tools: [write_file, create_directory]
    permission: "files:write"
    files: [{from: path, access: write}]
    input:
      properties: {path: {type: string}, content: {type: string}}
  file.edit:                   # its reply is a diff, so it reads the file too
    tools: [edit_file]
    permission: "files:write"
    files: [{from: path, access: read}, {from: path, access: write}]
    input:
      properties: {path: {type: string}, edits: {type: array}, dryRun: {type: boolean}}
  file.move:
    tools: [move_file]
    permission: "files:write"
    files: [{from: source, access: delete}, {from: destination, access: write}]
    input:
      properties: {source: {type: string}, destination: {type: string}}

deny:
  # A listing of the folder above still shows the names in it.
  - {paths: [private/], reason: the private folder is closed to agents}
