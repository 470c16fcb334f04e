"""Turning text into the tokens that the index holds. Queries go through the same steps."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import Stemmer

from lorelog.eventlog.patterns import lazy
from lorelog.projections.text.word_forms import BASE_FORMS

VERSION = f"3 {Stemmer.version()} {unicodedata.unidata_version}"

# Scripts written without spaces. Each character is a token, and a word is found as a phrase of them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
)
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_LONGEST_TOKEN = 64
_CACHED_CHUNKS = 60_000
# Unicode's combining classes of the marks that writers may leave out: overlays and the nukta, the points of Hebrew,
# Arabic and Syriac, and accents. The other classes hold vowel signs, viramas and dakuten, which are spelling.
_OPTIONAL_CLASSES = {1, 6, 7, *range(10, 37), *range(200, 241)}
# Letters whose mark is not a character of its own, and those that Arabic and Persian keyboards type differently.
_PLAIN_LETTERS = dict(zip("øłđıæœٱىیکة", [*"oldi", "ae", "oe", *"اييكه"], strict=True))
# `re` has no class for marks, so this one stands in for them all while words are looked for.
_MARK = "\u0300"

_NOUN = r"([а-я]{3,}?[бвгдзклмнпрстфх])(?:ами|ах|ам|ов|ом|ой|[аеуыи])?"

_english = Stemmer.Stemmer("english", 0)
_russian = Stemmer.Stemmer("russian", 0)


@cache
def _token() -> re.Pattern[str]:
    return re.compile(rf"\b[a-z](?:\+\+|#)(?![a-z])|(?:[^\W_{UNSPACED}]+{_MARK}*)+|[{UNSPACED}{_EMOJI}]{_MARK}*")


# The same for text that `_is_usual`, and much quicker to compile.
_USUAL_TOKEN = lazy(r"\b[a-z](?:\+\+|#)(?![a-z])|[^\W_]+")


@cache
def _unusual() -> re.Pattern[str]:
    """What English and Russian text seldom has. Without it, folding is little more than lowering."""
    return re.compile("[^\0-\x7fА-яЁё«»–—‘’“”„]")


class _Characters(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met. All of Unicode would take a second."""

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = change

    def __missing__(self, code: int) -> str:
        self[code] = self._change(chr(code))
        return self[code]


def _is_optional(character: str) -> bool:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category in ("Cf", "Me") or "VARIATION SELECTOR" in name or name.endswith(("TATWEEL", "GRAPHEME JOINER")):
        return True
    # The scripts of South-East Asia and Tibet have tones and vowels in the classes of accents.
    is_spelling = name.startswith(("MYANMAR", "KHMER", "TAI ", "TIBETAN"))
    return unicodedata.combining(character) in _OPTIONAL_CLASSES and not is_spelling


def _plain(character: str) -> str:
    lower = character.casefold()
    return "" if _is_optional(character) else _PLAIN_LETTERS.get(lower, lower)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


_PLAIN = _Characters(_plain)
_MASKED = _Characters(lambda character: _MARK if _is_mark(character) else character)


def _is_usual(text: str) -> bool:
    return text.isascii() or not _unusual().search(text)


def fold(text: str) -> str:
    """Without case, and without the marks that writers may leave out."""
    if text.isascii():
        return text.lower()
    if _is_usual(text):
        return text.lower().replace("ё", "е")
    # The breve of й stays: it makes another letter, and the stemmer needs it.
    apart = unicodedata.normalize("NFKD", text).replace("и\u0306", "й").replace("И\u0306", "й")
    return unicodedata.normalize("NFC", apart.translate(_PLAIN))


def name_key(name: str) -> str:
    """The form in which two names are compared."""
    return " ".join(fold(name).split()).removeprefix("@")


def split(text: str) -> list[str]:
    folded = fold(text)
    if folded.isascii() and folded.isalnum():
        return [folded]
    if _is_usual(folded):
        return _USUAL_TOKEN.findall(folded)
    return [folded[word.start() : word.end()] for word in _token().finditer(folded.translate(_MASKED))]


@lru_cache(_CACHED_CHUNKS // 2)
def stem(word: str) -> str:
    if len(word) > _LONGEST_TOKEN:
        return word[:_LONGEST_TOKEN]
    word = BASE_FORMS.get(word, word)
    return str((_english if word.isascii() else _russian).stemWord(word))


def stems_of_forms(word: str) -> list[str]:
    """The word's own stem first. Snowball takes the end of some Russian nouns for a verb's: кредит, but кредита."""
    noun = None if word.isascii() else re.fullmatch(_NOUN, word)
    forms = [noun[1] + ending for ending in ("", "а", "ом", "ы", "и")] if noun and word not in BASE_FORMS else []
    return list(dict.fromkeys(map(stem, [word, *forms])))


@cache
def _irregular_forms() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for form in BASE_FORMS:
        found.setdefault(stem(form), []).append(form)
    return found


def starts_of(token: str) -> list[str]:
    """Every folded word that has this stem starts with one of these. Stemming changes at most the last letters."""
    changed = 2 if token.endswith(("le", "ie")) else 1
    return [token[:-changed] or token[0], *_irregular_forms().get(token, ())]


class _Chunks(dict[str, str]):
    """The tokens of each run of text between spaces. Most runs repeat, so a text costs little more than a split."""

    def __missing__(self, chunk: str) -> str:
        found = " ".join(map(stem, split(chunk)))
        if len(chunk) <= _LONGEST_TOKEN:
            if len(self) >= _CACHED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found


chunk_tokens = _Chunks().__getitem__


def tokens(text: str) -> str:
    """Separated by spaces."""
    return " ".join(filter(None, map(chunk_tokens, text.split())))


def _letters(text: str) -> Iterator[tuple[int, int]]:
    """Where each letter starts and ends, with all that leans on it: marks, and the rest of a Korean syllable."""
    start = 0
    for end in range(1, len(text)):
        folded = fold(text[end])[:1]
        if folded and not _is_mark(folded) and not "\u1160" <= folded <= "\u11ff":
            yield start, end
            start = end
    yield start, len(text)


def spans(text: str) -> Iterator[tuple[int, int, str]]:
    """The start and end of each word in the text as it was written, and its token."""
    if _is_usual(text):
        yield from ((word.start(), word.end(), stem(word[0])) for word in _USUAL_TOKEN.finditer(fold(text)))
        return
    # Folding changes lengths, so each folded character remembers the letter that it came from.
    pieces = [(fold(text[start:end]), (start, end)) for start, end in _letters(text)]
    folded, origins = "".join(piece for piece, _ in pieces), [origin for piece, origin in pieces for _ in piece]
    for word in _token().finditer(folded.translate(_MASKED)):
        yield origins[word.start()][0], origins[word.end() - 1][1], stem(folded[word.start() : word.end()])
