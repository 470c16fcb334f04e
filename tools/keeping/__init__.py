"""Keeping and forgetting: the trash, erasure, backups, sync, snapshots and audits."""
