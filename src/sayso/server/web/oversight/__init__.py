"""The pages of auditors and administrators. gate/admin checks and records each look and act."""
