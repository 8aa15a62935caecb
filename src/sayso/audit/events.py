"""The events that concern who opened an exception, and by what right."""

AUTHORITY_EVENTS = (
    "exception_requested",
    "exception_approved",
    "exception_refused",
    "exception_escalated",
    "exception_checked",
    "grant_created",
    "grant_revoked",
    "mode_changed",
    "claim_unsupported",
    "handoff_flagged",
)
