"""Words that the archive lacks: typed in the other keyboard layout, or a slip away from one that it has."""

import re
from collections.abc import Iterator
from datetime import datetime

from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.search import query
from lorelog.projections.search.corpus import size
from lorelog.projections.search.matching import Matches
from lorelog.projections.tables.word_index import SPEAKER
from lorelog.projections.text import content, words

_LATIN = "qwertyuiop[]asdfghjkl;'zxcvbnm,.`QWERTYUIOP{}ASDFGHJKL:\"ZXCVBNM<>~"
_CYRILLIC = "йцукенгшщзхъфывапролджэячсмитьбюёЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЖЭЯЧСМИТЬБЮЁ"
_TO_CYRILLIC = str.maketrans(_LATIN + "/?&", _CYRILLIC + ".,?")
_TO_LATIN = str.maketrans(_CYRILLIC, _LATIN)
_ALPHABETS = "abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщъыьэюя"
# Any shorter word is one slip from many others. A question has its other words to go by, so it risks less.
_SHORTEST, _SHORTEST_IN_QUESTION, _SHORTEST_FOR_TWO_SLIPS, _LONGEST = 4, 6, 8, 30
_MOST_CORRECTIONS = 6


def _in_other_layout(text: str) -> str:
    return text.translate(_TO_CYRILLIC if text.isascii() else _TO_LATIN)


def _slips(word: str) -> Iterator[str]:
    for alphabet in _ALPHABETS:
        for at in range(len(word) + 1) if set(word) <= set(alphabet) else ():
            head, tail = word[:at], word[at:]
            yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
            yield from (head + letter + rest for letter in alphabet for rest in (tail, tail[1:]))


class _Speller:
    """It offers only words of the selection, so it tells nothing of what the reader may not see."""

    def __init__(self, typed: Matches) -> None:
        self.typed = typed

    def is_here(self, piece: str) -> bool:
        term = query.term_of(piece)
        return term is not None and bool(self.typed.postings(term.signed()))

    def is_lacking(self, piece: str) -> bool:
        term = query.term_of(piece)
        if term is None or term.is_stop or term.prefix or piece.startswith("-") or self.typed.postings(term.signed()):
            return False
        return not self.typed.is_anywhere(f"{term.expression} OR {term.signed(SPEAKER)}")

    def swapped(self, piece: str) -> str | None:
        other = _in_other_layout(piece)
        is_word = re.fullmatch(r"[^\W\d_]+[.,?]?", other) and other != piece
        return other if is_word and self.is_here(other) else None

    def _near_stems(self, word: str) -> list[str]:
        db = self.typed.db
        near = {words.stem(slip) for slip in _slips(word)}
        found = [stem for stem in near if sql.value(db, "SELECT 1 FROM words WHERE words MATCH ?", f'"{stem}"')]
        if found or len(word) < _SHORTEST_FOR_TWO_SLIPS or self.typed.query.is_question:
            return found
        import difflib

        alike = sql.column(db, "SELECT term FROM vocabulary WHERE term >= ?1 AND term < ?1 || 'ё'", word[:2])
        return difflib.get_close_matches(words.stem(word), alike, n=5, cutoff=0.8)

    def nearest(self, piece: str) -> str | None:
        typed = re.fullmatch(r"\W*([^\W\d_]+)\W*", piece)
        shortest = _SHORTEST_IN_QUESTION if self.typed.query.is_question else _SHORTEST
        if not typed or not shortest <= len(word := words.fold(typed[1])) <= _LONGEST:
            return None
        held = {stem: self.typed.postings(f'"{stem}"') for stem in sorted(self._near_stems(word))}
        # People seldom slip on the first letter.
        for stem in sorted(held, key=lambda stem: (stem[0] != word[0], -size(held[stem]))):
            places = [places[0] for places in held[stem].values()]
            if real := self._as_written(stem, word, places[:20]):
                return piece.replace(typed[1], real.capitalize() if typed[1].istitle() else real)
        return None

    def _as_written(self, stem: str, word: str, places: list[int]) -> str | None:
        """The index has only stems. A form that is far from what was typed is another word."""
        import difflib

        forms = set()
        for item in self.typed.selection.view.by_place(places).values():
            text = " ".join([item.text, *content.extras(item.details)]).lower()
            forms |= {form for form in set(re.findall(r"[^\W_]+", text)) if words.chunk_tokens(form) == stem}
        return next(iter(difflib.get_close_matches(word, sorted(forms), n=1, cutoff=0.7)), None)

    def corrections(self) -> dict[str, str]:
        pieces = [piece for piece in query.unquoted(self.typed.query.text).split() if piece not in query.OPERATORS]
        pieces = list(dict.fromkeys(pieces))[: query.MAX_TERMS]
        lacking = [piece for piece in pieces if len(piece) > 2 and self.is_lacking(piece)][:_MOST_CORRECTIONS]
        found = {piece: other for piece in lacking if (other := self.swapped(piece))}
        if found:  # the short words beside them may be in both layouts: `d jngecrt`
            short = (piece for piece in pieces if len(piece) <= 2 or not self.is_here(piece))
            found |= {piece: other for piece in short if (other := self.swapped(piece))}
        return found | {piece: other for piece in lacking if piece not in found and (other := self.nearest(piece))}


def matches(selection: Selection, text: str, now: datetime, *, tools: bool, corrects: bool = True) -> Matches:
    """Those of the query as it was probably meant."""
    typed = Matches(selection, query.parse(text, now), tools=tools)
    corrections = _Speller(typed).corrections() if corrects and not typed.query.asks_only_when else {}
    if not corrections:
        return typed
    meant = re.sub(rf"{query.QUOTE}|\S+", lambda piece: corrections.get(piece[0], piece[0]), text)
    return typed.corrected(query.parse(meant[: query.MAX_CHARACTERS], now), corrections)
