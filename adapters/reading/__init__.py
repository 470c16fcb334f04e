"""Reading that several adapters share: encodings, JSON, databases, archives, times and AI sessions."""
