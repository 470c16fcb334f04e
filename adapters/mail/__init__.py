"""Mail: `files` and `imap` find mails, `message` reads one, `mailbox` names it, and `inventory` misses it."""
