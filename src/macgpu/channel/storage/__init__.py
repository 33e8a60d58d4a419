"""What a channel holds, and how its files are read and changed in one step."""
