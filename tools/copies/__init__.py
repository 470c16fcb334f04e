"""Copies of the archive: backups, sync, snapshots and transcripts."""
