"""Cursor: the editor's database, agent transcripts, and the store of its command line."""
