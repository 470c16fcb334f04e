"""WhatsApp: `export` reads the text, and `identity` tells which chat and which messages it holds."""
