"""From files to a table that is cut, weighted and split."""
