"""Reading that several adapters share: text, JSON, databases, zips, documents and times."""
