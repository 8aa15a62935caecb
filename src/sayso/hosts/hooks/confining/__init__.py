"""Makes a host run a command in the sandbox, at the level of its decision."""
