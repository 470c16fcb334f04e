"""Text apart from any table: words, Markdown, excerpts and times as people type them."""
