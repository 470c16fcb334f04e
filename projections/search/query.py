"""Reading a query. Whatever is typed means something: there are no syntax errors."""

import re
from datetime import datetime

import msgspec

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.search import dates
from lorelog.projections.search.dates import Period
from lorelog.projections.tables.word_index import FAINT
from lorelog.projections.text import identifiers, words
from lorelog.projections.text.word_forms import BASE_FORMS, STOP_WORDS

MAX_CHARACTERS = 10_000
MAX_TERMS = 64
_PIECE = r'(?<!\S)(-?)(?:["“„«]([^"“”«»]*)["”“»](\*?))|(\S+)'
QUOTE = r'["“„«][^"“”«»]*["”“»]'
_ASKING = frozenset(
    """what when where which who whom whose why how did does do is are was were has have can could should would
    что когда где куда откуда кто кого кому почему зачем как какой какая какое какие каким какую сколько чем""".split()
)
OPERATORS = ("OR", "AND", "|")
_NO_SUBJECT = frozenset(
    words.tokens(
        """do work happen talk discuss say write go going on up about anything everything get done busy
        делал сделал делали занимался занималась занимались работал работали над было произошло происходило случилось
        обсуждал обсуждали говорил говорили писал писали нового"""
    ).split()
)
# More words than this, with small ones among them, are a sentence and no longer keywords.
_MOST_KEYWORDS = 5
_EDGES = "\"'“”„«»‘’()[]{}<>,;:!?.…*"
_IDENTIFIER = r"[_/\\@=+#$]|\w[.:]+\w"


class Term(msgspec.Struct, frozen=True):
    """Matches where one of its `phrases` of stems does and, if it has a `pattern`, the folded text does too."""

    text: str
    stems: tuple[str, ...]
    phrases: tuple[tuple[str, ...], ...]
    pattern: str = ""
    is_stop: bool = False
    prefix: str = ""

    def signed(self, sign: str = "") -> str:
        """For FTS5, with one of the word index's signs. Tokens never hold a quotation mark."""
        written = (" ".join(sign + stem for stem in phrase) for phrase in self.phrases)
        return " OR ".join(f'"{text[:-1]}"*' if text.endswith("*") else f'"{text}"' for text in written)

    @property
    def expression(self) -> str:
        return f"{self.signed()} OR {self.signed(FAINT)}"


class Query(msgspec.Struct, frozen=True):
    """A full match has a term of every group. A partial match has some of the `loose` terms."""

    text: str
    groups: tuple[tuple[Term, ...], ...]
    excluded: tuple[Term, ...]
    loose: tuple[Term, ...]
    stems: tuple[str, ...]
    period: Period | None
    is_question: bool
    # It names a time and no subject: "what did I do last week".
    asks_only_when: bool

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(term for group in self.groups for term in group))

    @property
    def is_literal(self) -> bool:
        """Nothing but quotes, identifiers and prefixes: the user knows the very words."""
        return all(term.pattern for term in self.terms)

    @property
    def expression(self) -> str:
        """Full matches, before their patterns are checked."""
        wanted = " AND ".join(f"({' OR '.join(term.expression for term in group)})" for group in self.groups)
        return f"({wanted}) NOT ({self.exclusion})" if self.excluded else wanted

    @property
    def exclusion(self) -> str:
        return " OR ".join(term.expression for term in self.excluded)


def _plain(text: str, found: list[str]) -> Term:
    stems = tuple(map(words.stem, found))
    is_stop = all(word in STOP_WORDS for word in found)
    others = words.stems_of_forms(found[0])[1:] if len(found) == 1 and not is_stop else []
    return Term(text, stems, (stems, *((stem,) for stem in others)), is_stop=is_stop)


def _compound(term: Term) -> Term:
    """`DebounceCallback` is also found inside a longer identifier."""
    parts = tuple(identifiers.tokens(term.text)) if len(term.stems) == 1 else ()
    return msgspec.structs.replace(term, phrases=(*term.phrases, parts)) if parts else term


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
    phrases = [(*before, start + "*"), *((*before, stem) for stem in sorted(shorter - {start}))]
    if start.endswith("y"):
        phrases.append((*before, start[:-1] + "i*"))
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
    return _compound(_plain(text, found))


def _loosened(term: Term) -> list[Term]:
    found = words.split(term.text)
    if len(found) == 1:
        found = [words.fold(part) for part in identifiers.parts(term.text)]
    if term.prefix or not found:
        return [term]
    if len(found) > 2 and not term.text.isascii() and re.search(f"[{words.UNSPACED}]", term.text):
        return [_plain("".join(found[n : n + 2]), found[n : n + 2]) for n in range(len(found) - 1)]
    return [term, *(_plain(word, [word]) for word in found)]


def term_of(piece: str) -> Term | None:
    """That of a run of text between spaces."""
    return _term(piece, quoted=False, starred=piece.rstrip("),").endswith("*"))


def unquoted(text: str) -> str:
    return re.sub(QUOTE, " ", text)


def _groups(text: str) -> tuple[list[tuple[Term, ...]], list[Term]]:
    """What is wanted, and what is excluded."""
    groups: list[tuple[Term, ...]] = []
    excluded: list[Term] = []
    joins = False
    for minus, quote, star, word in re.findall(_PIECE, text):
        if word in OPERATORS and groups:
            joins = word != "AND"
            continue
        negated = bool(minus or re.match(r"-[^\W\d]", word))
        term = term_of(word[1:] if negated else word) if word else _term(quote, quoted=True, starred=bool(star))
        if term is None:
            continue
        if negated:
            excluded.append(_plain(term.text, [*words.split(term.text)]) if not term.prefix else term)
        elif joins:
            groups[-1] += (term,)
        else:
            groups.append((term,))
        joins = False
    return groups, excluded[:MAX_TERMS]


def _loose(terms: list[Term]) -> tuple[Term, ...]:
    loose = [part for term in terms for part in _loosened(term)]
    unique = {term.phrases: term for term in reversed([term for term in loose if not term.is_stop] or loose)}
    return tuple(reversed(unique.values()))[:MAX_TERMS]


def parse(text: str, now: datetime) -> Query:
    if len(text) > MAX_CHARACTERS:
        raise BadRequest(f"The query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it.")
    written, excluded = _groups(text)
    unique = {tuple((term.phrases, term.pattern) for term in group): group[:MAX_TERMS] for group in written}
    groups = list(unique.values())[:MAX_TERMS]
    terms = [term for group in groups for term in group]
    is_sentence = len(groups) > _MOST_KEYWORDS and any(term.is_stop for term in terms)
    asks = text.rstrip().endswith(("?", "？")) or (len(groups) > 2 and words.fold(terms[0].text) in _ASKING)
    is_question = len(groups) > 1 and (asks or is_sentence)
    period = dates.named_in(text, now) if len(groups) > 1 else None
    timeless = [term for group in _groups(text.replace(period.words, " ", 1))[0] for term in group] if period else terms
    has_subject = any(not term.is_stop and not _NO_SUBJECT.issuperset(term.stems) for term in timeless)
    only_when = bool(period and period.span() and asks and not has_subject)
    alone = len(groups) == 1 and all(term.pattern or len(term.stems) < 5 for term in terms)
    loose = () if alone else _loose(timeless if period and period.is_relative and has_subject else terms)
    in_a_row = tuple(stem for group in written[:MAX_TERMS] for stem in group[0].stems)
    return Query(text, tuple(groups), tuple(excluded), loose, in_a_row, period, is_question, only_when)
