"""The word index has the secrets that a client sees masked. It must not be able to spell one out by searching."""

import re

from lorelog.projections import sql
from lorelog.projections.queries.masking import MASK
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import word_index
from lorelog.projections.text import content
from lorelog.projections.text.content import NO_DETAILS

_PHRASE = re.compile(r'"([^"]+)"(\*?)')
_SIGNS = re.compile(word_index.FAINT)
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
            if _shows(item, phrase, tokens):
                return True
        return is_absent


def _shows(item: Item, phrase: str, tokens: str) -> bool:
    text = item.short_text or ""
    if not item.long and not any(MASK in one for one in (text, item.author, *content.extras(item.details))):
        return True
    if _has(word_index.indexed(item.source, text, item.details, item.author if item.contact else ""), tokens):
        return True
    # A piece is indexed alone, so it does not know which words its item only quotes.
    pieces = item.long.texts_having(f"{_SIGNS.sub('', phrase)} OR {phrase}") if item.long else ()
    return any(
        MASK not in piece or _has(_SIGNS.sub("", word_index.indexed("", piece, NO_DETAILS, "")), _SIGNS.sub("", tokens))
        for piece in pieces
    )


def _has(indexed: str, tokens: str) -> bool:
    return tokens in f" {' '.join(indexed.split())} "
