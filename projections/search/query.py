"""Reading a query. Whatever is typed means something: there are no syntax errors."""

import re

import msgspec

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.text import words
from lorelog.projections.text.word_forms import BASE_FORMS, STOP_WORDS

MAX_CHARACTERS = 10_000
MAX_TERMS = 64
_PIECE = r'(?<!\S)(-?)(?:["“„«]([^"“”«»]*)["”“»](\*?))|(\S+)'
_EDGES = "\"'“”„«»‘’()[]{}<>,;:!?.…*"
_IDENTIFIER = r"[_/\\@=+#$]|\w[.:]+\w"


class Term(msgspec.Struct, frozen=True):
    """Matches where one of its FTS5 `phrases` does and, if it has a `pattern`, the folded text does too."""

    text: str
    stems: tuple[str, ...]
    phrases: tuple[str, ...]
    pattern: str = ""
    is_stop: bool = False
    prefix: str = ""
    other_stems: tuple[str, ...] = ()

    @property
    def expression(self) -> str:
        return "(" + " OR ".join(self.phrases) + ")"


class Query(msgspec.Struct, frozen=True):
    """A full match has a term of every group. A partial match has some of the `loose` terms."""

    text: str
    groups: tuple[tuple[Term, ...], ...]
    excluded: tuple[Term, ...]
    loose: tuple[Term, ...]

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(term for group in self.groups for term in group))

    @property
    def is_literal(self) -> bool:
        """Nothing but quotes, identifiers and prefixes: the user knows the very words."""
        return all(term.pattern for term in self.terms)

    @property
    def is_question(self) -> bool:
        return len(self.groups) >= 3 and (self.text.rstrip().endswith("?") or any(term.is_stop for term in self.terms))

    @property
    def expression(self) -> str:
        return " AND ".join("(" + " OR ".join(term.expression for term in group) + ")" for group in self.groups)

    @property
    def exclusion(self) -> str:
        return " OR ".join(term.expression for term in self.excluded)


def _phrase(stems: tuple[str, ...]) -> str:
    return '"' + " ".join(stems) + '"'  # tokens never hold a quotation mark


def _plain(text: str, found: list[str]) -> Term:
    stems = tuple(map(words.stem, found))
    is_stop = all(word in STOP_WORDS for word in found)
    others = tuple(words.stems_of_forms(found[0])[1:]) if len(found) == 1 and not is_stop else ()
    return Term(
        text, stems, (_phrase(stems), *(_phrase((stem,)) for stem in others)), is_stop=is_stop, other_stems=others
    )


def _bounded(pattern: str, text: str, *, open_end: bool = False) -> str:
    def is_spaced(character: str) -> bool:
        return character.isalnum() and (character < "\u0e00" or not re.match(f"[{words.UNSPACED}]", character))

    # Other scripts may touch the match: `C++を` has no space.
    letter = "[0-9a-zа-я]"
    before = f"(?<!{letter})" if is_spaced(text[0]) else ""
    after = f"(?!{letter})" if is_spaced(text[-1]) and not open_end else ""
    return before + pattern + after


def _exact(text: str, found: list[str], *, quoted: bool) -> Term:
    """A quote may differ in the punctuation between its words; an identifier may not."""
    folded = words.fold(text)
    if quoted and not re.search(_IDENTIFIER, text):
        pattern = _bounded(r"[\W_]*".join(map(re.escape, found)), "".join(found))
    else:
        pattern = _bounded(r"\s+".join(map(re.escape, folded.split())), folded.strip())
    return msgspec.structs.replace(_plain(text, found), pattern=pattern, is_stop=False)


def _prefix(text: str, found: list[str]) -> Term:
    # The index holds stems, and `deploym*` is longer than the stem of the word that it wants.
    *head, start = found
    before = tuple(map(words.stem, head))
    shorter = {start[:length] for length in range(max(2, len(start) - 7), len(start))} | {words.stem(start)}
    shorter |= {words.stem(form) for form in BASE_FORMS if form.startswith(start) and len(start) > 2}
    phrases = [_phrase((*before, start)) + "*", *(_phrase((*before, stem)) for stem in sorted(shorter - {start}))]
    if start.endswith("y"):
        phrases.append(_phrase((*before, start[:-1] + "i")) + "*")
    pattern = _bounded(r"[\W_]*".join(map(re.escape, found)), "".join(found), open_end=True)
    return Term(text, before, tuple(phrases), pattern, prefix=start)


def _term(text: str, *, quoted: bool, starred: bool) -> Term | None:
    if not quoted:
        text = re.sub(r"['’]s$", "", text.strip(_EDGES)) or text
    found = words.split(text)[:200]
    if not found:
        return None
    if starred:
        return _prefix(text, found)
    if quoted or re.search(_IDENTIFIER, text):
        return _exact(text, found, quoted=quoted)
    return _plain(text, found)


def _loosened(term: Term) -> list[Term]:
    if term.prefix or len(term.stems) == 1:
        return [term]
    found = words.split(term.text)
    if len(found) > 2 and not term.text.isascii() and re.search(f"[{words.UNSPACED}]", term.text):
        return [_plain("".join(found[n : n + 2]), found[n : n + 2]) for n in range(len(found) - 1)]
    return [term, *(_plain(word, [word]) for word in found)]


def parse(text: str) -> Query:
    if len(text) > MAX_CHARACTERS:
        raise BadRequest(f"The query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it.")
    groups: list[tuple[Term, ...]] = []
    excluded: list[Term] = []
    joins = False
    pieces = re.findall(_PIECE, text)
    for minus, quote, star, word in pieces:
        if word in ("OR", "AND", "|") and groups:
            joins = word != "AND"
            continue
        negated = bool(minus or re.match(r"-[^\W\d]", word))
        term = _term(
            quote or (word[1:] if negated else word),
            quoted=not word,
            starred=bool(star) or word.rstrip("),").endswith("*"),
        )
        if term is None:
            continue
        if negated:
            excluded.append(_plain(term.text, [*words.split(term.text)]) if not term.prefix else term)
        elif joins:
            groups[-1] += (term,)
        else:
            groups.append((term,))
        joins = False
    groups = list({tuple(term.phrases for term in group): group[:MAX_TERMS] for group in groups}.values())[:MAX_TERMS]
    terms = [term for group in groups for term in group]
    alone = len(groups) == 1 and all(term.pattern or len(term.stems) < 5 for term in terms)
    loose = [] if alone else [part for term in terms for part in _loosened(term)]
    loose = [term for term in loose if not term.is_stop] or loose
    unique = {term.phrases: term for term in reversed(loose)}
    return Query(text, tuple(groups), tuple(excluded[:MAX_TERMS]), tuple(reversed(unique.values()))[:MAX_TERMS])
