"""The word index has the secrets that a client sees masked. It must not be able to spell one out by searching."""

import re

from lorelog.projections import sql
from lorelog.projections.queries.masking import MASK
from lorelog.projections.queries.view import View
from lorelog.projections.tables import word_index
from lorelog.projections.text import content

_PHRASE = re.compile(r'"([^"]+)"(\*?)')
_NOTHING = '"¬"'


class Blinder:
    def __init__(self, view: View) -> None:
        self._view = view
        self._is_seen: dict[str, bool] = {}

    def blinded(self, expression: str) -> str:
        """Each phrase that stands only within secrets is replaced by one that no text has."""
        return _PHRASE.sub(self._phrase, expression) if self._view.masks else expression

    def _phrase(self, phrase: re.Match[str]) -> str:
        if phrase[0] not in self._is_seen:
            self._is_seen[phrase[0]] = self._look(phrase[0], f" {phrase[1]}{'' if phrase[2] else ' '}")
        return phrase[0] if self._is_seen[phrase[0]] else _NOTHING

    def _look(self, phrase: str, tokens: str) -> bool:
        view, is_absent = self._view, True
        query = f"""
            SELECT i.id FROM words CROSS JOIN items i ON i.body = words.rowid WHERE words MATCH ? AND {view.visible}"""
        for (number,) in sql.rows(view.db, query, phrase):
            item, is_absent = view.by_id([number])[number], False
            if not any(MASK in text for text in (item.text, item.author, *content.extras(item.details))):
                return True
            seen = word_index.indexed(item.source, item.text, item.details, item.author if item.contact else "")
            if tokens in f" {' '.join(seen.split())} ":
                return True
        return is_absent
