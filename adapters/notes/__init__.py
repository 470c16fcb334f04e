"""Folders of notes: `scan` lists the files, `past` what is held of them, and `folder` tells what changed here."""
