# A leader and two builders in one repository.
version: 1
extends: coding
unmapped: ask
mode: auto

agents:
  lead:      {scope: ["shell:execute", "files:read", "agent:spawn", "tools:use"], lifetime: 8h, leader: true}
  builder-a: {scope: ["shell:execute", "files:read", "files:write", "tools:use"], lifetime: 8h}
  builder-b: {scope: ["shell:execute", "files:read", "files:write", "tools:use"], lifetime: 8h}

exceptions:
  # The gate spends a one-call exception before git starts. This one must outlive that moment,
  # so that the pre-push hook still finds it open.
  protected-branch:
    tier: medium
    effects: [protected-branch]
    lasts: 10m
    description: writes a protected branch

grants:
  max: 8h
