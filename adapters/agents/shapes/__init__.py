"""What several AI tools have in common: the shapes of their records, and of their stores."""
