"""`pmtools bulletin`: `making/` works out one `Bulletin`, and the text, the page and the feeds only show it."""
