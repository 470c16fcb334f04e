"""Mail: `message` reads one mail, `files` and `imap` find them, and `inventory` notices those that are gone."""
