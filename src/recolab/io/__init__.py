"""Reading and writing tables, a format a file."""
