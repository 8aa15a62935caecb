"""SQLite and PostgreSQL behind one interface. Private to Sayso."""
