"""Tell the user what became of each cell, and what to do about a table that was not understood."""
