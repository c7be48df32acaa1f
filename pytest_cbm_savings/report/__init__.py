"""Reports: one view of a summary, rendered for the terminal and as Markdown."""
