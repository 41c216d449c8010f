"""`pmtools report`: the page for the office itself. A file gathers each section, and page.html lays them out."""
