"""One request: what it gave, the links that it makes, and its template."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import jinja2
from starlette.responses import HTMLResponse, Response

from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.projections.queries.filters import FILTERS
from lorelog.projections.queries.results import Result
from lorelog.projections.text import moments, paths
from lorelog.projections.text.excerpts import Span
from lorelog.tools.archive.attachments import AttachedFile
from lorelog.tools.archive.facade import Archive
from lorelog.tools.web import prose, rendering, unseen
from lorelog.tools.wording import plural, size
from lorelog.tools.work import phrases

PAGE = 30
_MOST_MARKED, _NEAR = 12, 60

_loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
_templates = jinja2.Environment(loader=_loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
_templates.auto_reload = False
_templates.filters.update(local=moments.local, number="{:,}".format, counted=plural, size=size, short=phrases.short)
_templates.filters.update(kind=refs.kind, source=refs.source, folder_name=paths.name)
_templates.globals.update(
    prose=prose, rendering=rendering, unseen=unseen, phrases=phrases, paths=paths, filters=FILTERS
)


def _marked(excerpt: str, highlights: Sequence[Span]) -> str:
    return " ".join([*dict.fromkeys(excerpt[start:end].lower() for start, end in highlights)][:_MOST_MARKED])


def _is_ahead(as_of: str | None) -> bool:
    try:
        moment = moments.parse(as_of, end=True) if as_of and not as_of.isdecimal() else None
    except BadRequest:  # a position in the log, or a slip that the page names
        return False
    return moment is not None and moment > datetime.now(UTC)


class Visit:
    """Every link that it makes stays at the same moment of the archive. `given` lacks the fields that were empty."""

    def __init__(self, archive: Archive, path: str, fields: Mapping[str, str]) -> None:
        self.archive = archive
        self.path = path
        self.fields = fields
        self.given = {name: value for name, value in fields.items() if value.strip() and name != "token"}
        self.is_part = bool(self.given.pop("part", None))
        self._did = dict(parse_qsl(self.given.pop("did", "")))
        self.typed_as_of = self.given.get("as_of", "").strip()
        # In a field for dates, this is a year and no position in the log.
        is_year = re.fullmatch(r"(?:199|20\d)\d", self.typed_as_of)
        self.as_of = f"{self.typed_as_of}-12" if is_year else self.typed_as_of or None
        self.is_ahead = _is_ahead(self.as_of)
        if self.is_ahead:
            self.as_of = None

    def number(self, name: str, default: int = 0) -> int:
        value = self.given.get(name, "")
        return int(value) if value.isdecimal() and len(value) < 10 else default

    def url(self, path: str, **parameters: object) -> str:
        query = urlencode({name: value for name, value in {"as_of": self.typed_as_of, **parameters}.items() if value})
        return f"{path}?{query}" if query else path

    def link(self, ref: str, **parameters: object) -> str:
        return self.url("/read", ref=ref, **parameters) + ("#hit" if refs.kind(ref) == "msg" else "")

    def hit(self, found: Result) -> str:
        """Leads to the very place, with the words that were found marked."""
        if found.found_by and found.at is None and found.highlights and found.attachments:
            return self.passage(found.ref, found.snippet, found.highlights)
        mark, piece = _marked(found.snippet, found.highlights), found.piece if found.piece > 1 else None
        if not found.found_by or found.at is None:
            return self.link(found.ref, mark=mark)
        return self.url("/read", ref=found.ref, mark=mark, piece=piece, at=str(found.at)) + "#passage"

    def passage(self, ref: str, excerpt: str, highlights: Sequence[Span]) -> str:
        """The same, for an excerpt of a message or its attachments whose place is not known."""
        near = excerpt[highlights[0][0] :][:_NEAR]
        return self.url("/read", ref=ref, mark=_marked(excerpt, highlights), near=near) + "#passage"

    def file_history(self, project: str, path: str) -> str:
        return self.url("/project", name=project, tab="files", file=paths.joined(project, path))

    def addresses(self, targets: Mapping[tuple[str, str], str], project: str | None = None) -> prose.Addresses:
        """For the links in a text. In a session, a path leads to the history of that file."""

        def address(kind: str, target: str) -> str | None:
            if ref := target if re.fullmatch(refs.PATTERN, target) else targets.get((kind, target)):
                return self.link(ref)
            is_path = kind == "file" and not re.match(r"[A-Za-z][\w+-]+:(?!\d+$)", target)
            return self.file_history(project, target) if project and is_path else None

        return address

    def attached(self, ref: str, number: int, version: int | None = None) -> AttachedFile | None:
        """By its number from 0, as in the address of its download."""
        return self.archive.reading.attachment(ref, number + 1, version=version, as_of=self.as_of)

    def sources(self) -> Sequence[str]:
        """Those that a filter offers."""
        return self.archive.sources.held(self.as_of) if not self.as_of or self._moment() else []

    def again(self, **changes: object) -> str:
        query = urlencode({name: value for name, value in {**self.given, **changes}.items() if value})
        return f"{self.path}?{query}" if query else self.path

    def _moment(self) -> datetime | None:
        try:
            return self.archive.moment(self.as_of) if self.as_of else None
        except LorelogError:  # the page says so itself
            return None

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        subject = self.archive.labels(self._did.get("ref", "").split()[:1]) if self._did else {}
        about = {"moment": self._moment(), "did": self._did, "did_to": next(iter(subject.values()), "")}
        return HTMLResponse(_templates.get_template(f"{template}.html").render(visit=self, **about, **values), status)
