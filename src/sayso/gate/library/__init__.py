"""`Gate`, `Run` and `@tool`, with the interface that adapters use."""
