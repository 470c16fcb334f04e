"""Meetings: `transcript` reads the captions, and `identity` tells which meeting and which turns they are."""
