"""Turning text into the tokens that the index holds. Queries go through the same steps."""

import re
import unicodedata
from functools import cache, lru_cache

import Stemmer

from lorelog.projections.text.word_forms import BASE_FORMS

VERSION = f"{Stemmer.version()} {unicodedata.unidata_version}"

# Scripts written without spaces. Each character is a token, and a word is found as a phrase of them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
)
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_LONGEST_TOKEN = 64
_CACHED_CHUNKS = 300_000


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    token = re.compile(rf"\b[a-z](?:\+\+|#)(?![a-z])|[^\W_{UNSPACED}]+|[{UNSPACED}{_EMOJI}]")
    # The breve of й stays: it makes another letter, and the stemmer needs it.
    return token, re.compile("(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")


_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_english = Stemmer.Stemmer("english", 0)
_russian = Stemmer.Stemmer("russian", 0)


def fold(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    plain = _patterns()[1].sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).translate(_PLAIN_LETTERS)


def name_key(name: str) -> str:
    """The form in which two names are compared."""
    return " ".join(fold(name).split()).removeprefix("@")


def split(text: str) -> list[str]:
    folded = fold(text)
    return [folded] if folded.isascii() and folded.isalnum() else _patterns()[0].findall(folded)


@lru_cache(_CACHED_CHUNKS // 2)
def stem(word: str) -> str:
    if len(word) > _LONGEST_TOKEN:
        return word[:_LONGEST_TOKEN]
    word = BASE_FORMS.get(word, word)
    return str((_english if word.isascii() else _russian).stemWord(word))


def stems_of_forms(word: str) -> list[str]:
    """The word's own stem first. Snowball takes the end of some Russian nouns for a verb's: кредит, but кредита."""
    noun = re.fullmatch(r"([а-я]{3,}?[бвгдзклмнпрстфх])(?:ами|ах|ам|ов|ом|ой|[аеуыи])?", word)
    forms = [noun[1] + ending for ending in ("", "а", "ом", "ы", "и")] if noun and word not in BASE_FORMS else []
    return list(dict.fromkeys(map(stem, [word, *forms])))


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
