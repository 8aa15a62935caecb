"""What is known about programs, as data."""
