"""Messengers, meetings, address books, and lorelog's own JSON Lines format."""
