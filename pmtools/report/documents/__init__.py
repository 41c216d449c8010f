"""Tables for papers and reports, in Markdown and LaTeX. A cell's text is never read as markup."""
