"""Folders of notes: `scan` lists the files, `moves` pairs the gone with the new, and `folder` tells what changed."""
