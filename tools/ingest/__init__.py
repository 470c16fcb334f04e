"""Importing: `importer` runs the adapters over what `finding` finds, and `intake` stores what is new."""
