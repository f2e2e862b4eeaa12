"""What surrounds a command: its workers, its findings and its record."""
