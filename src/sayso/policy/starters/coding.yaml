# Sayso's policy for this project. `sayso schema` prints a JSON Schema for your editor.
version: 1
extends: coding      # shell, files, web and subagents, with the standard exceptions
unmapped: ask        # any other tool is asked about every time; `sayso map` settles one

# max_mode: accept-edits             # the loosest mode that a host or a person can choose
# cleanup: own-files                 # deleting a file that the run itself made is a plain write
# branches: {protected: [release/*]} # beside main and master
# paths: {scratch: [build]}          # deleting in these folders is a plain write
# deny:
#   - {commands: ["terraform apply*"], reason: deploys go through CI}
