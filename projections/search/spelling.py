"""Words that the archive lacks: typed in the other keyboard layout, or a slip away from one that it has."""

import difflib
import re
from collections.abc import Iterable, Iterator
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
# A word up to this long is mostly one letter from another real one: horse and house. Only likely slips count for it.
_SHORT = 5
_VOWELS = "aeiouyаеиоуыэюя"
_MOST_CORRECTIONS = 6
# How many texts are read to see how a stem is written.
_SAMPLE = 20


def _in_other_layout(text: str) -> str:
    return text.translate(_TO_CYRILLIC if text.isascii() else _TO_LATIN)


def _is_near(one: str, other: str) -> bool:
    """The same key, or two that stand side by side."""
    return one == other or any(one + other in keys or other + one in keys for keys in (_LATIN, _CYRILLIC))


def _slips(word: str) -> Iterator[str]:
    """What was meant, if a letter was left out, swapped with the next, added or mistaken."""
    alphabet = next((letters for letters in _ALPHABETS if set(word) <= set(letters)), "")
    if not alphabet:
        return
    is_long = len(word) > _SHORT
    yield from (word[:at] + letter + word[at:] for at in range(len(word) + 1) for letter in alphabet)
    for at, typed in enumerate(word):
        head, tail = word[:at], word[at + 1 :]
        yield head + tail[:1] + typed + tail[1:]
        if is_long or any(_is_near(typed, beside) for beside in head[-1:] + tail[:1]):
            yield head + tail
        for letter in alphabet:
            if is_long or _is_near(typed, letter) or (typed in _VOWELS and letter in _VOWELS):
                yield head + letter + tail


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
        # A mark at the end may be a letter of the other layout, or may be meant as it is.
        bare = piece.rstrip(".,;:!?")
        for other in dict.fromkeys([_in_other_layout(piece), _in_other_layout(bare) + piece[len(bare) :]]):
            is_word = re.fullmatch(r"([^\W\d_]+)[.,;:!?]*", other)
            if is_word and other != piece and self.is_here(other):
                return other
        return None

    def _forms(self, stem: str) -> list[str]:
        """The index has only stems, so words come from the texts, as this reader sees them."""
        places = [places[0] for places in self.typed.postings(f'"{stem}"').values()]
        forms = set()
        for item in self.typed.selection.view.by_place(places[:_SAMPLE]).values():
            piece = next(item.long.texts_having(f'"{stem}"'), "") if item.long else ""
            text = " ".join([item.short_text or "", piece, *content.extras(item.details)]).lower()
            forms |= {form for form in set(re.findall(r"[^\W_]+", text)) if words.chunk_tokens(form) == stem}
        return sorted(forms)

    def _one_slip_away(self, word: str) -> list[str]:
        near = {words.stem(slip) for slip in _slips(word)}
        query = "SELECT 1 FROM words WHERE words MATCH ?"
        return [stem for stem in near if sql.value(self.typed.db, query, f'"{stem}"')]

    def _two_slips_away(self, word: str) -> list[str]:
        if len(word) < _SHORTEST_FOR_TWO_SLIPS or self.typed.query.is_question:
            return []
        alike = sql.column(self.typed.db, "SELECT term FROM vocabulary WHERE term >= ?1 AND term < ?1 || 'ё'", word[:2])
        # All of them: with only the best few, words that the reader may not see would crowd out the others.
        return difflib.get_close_matches(words.stem(word), alike, n=len(alike) + 1, cutoff=0.8)

    def _likeliest(self, word: str, stems: Iterable[str]) -> str | None:
        counts = {stem: count for stem in stems if (count := size(self.typed.postings(f'"{stem}"')))}
        # People seldom slip on the first letter, and a form that is far from what was typed is another word.
        for stem in sorted(counts, key=lambda stem: (stem[0] != word[0], -counts[stem], stem)):
            if close := difflib.get_close_matches(word, self._forms(stem), n=1, cutoff=0.7):
                return close[0]
        return None

    def nearest(self, piece: str) -> str | None:
        typed = re.fullmatch(r"\W*([^\W\d_]+)\W*", piece)
        shortest = _SHORTEST_IN_QUESTION if self.typed.query.is_question else _SHORTEST
        if not typed or not shortest <= len(word := words.fold(typed[1])) <= _LONGEST:
            return None
        real = self._likeliest(word, self._one_slip_away(word)) or self._likeliest(word, self._two_slips_away(word))
        return real and piece.replace(typed[1], real.capitalize() if typed[1].istitle() else real)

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
