"""The text of an XLSX file: a heading for each sheet, a line for each row, and tabs between cells.

openpyxl's own reader finds no sheet in the strict form of the format, and stops at small faults of other programs.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from xml.etree.ElementTree import Element

from lorelog.adapters.reading import packages, slides
from lorelog.adapters.reading.packages import Package

# A stray cell at the far edge would put 16,000 tabs into its row.
_WIDEST_GAP = 50
_BOOLEANS = {"0": "FALSE", "1": "TRUE"}


def _number(value: float, number_format: str) -> str:
    """With the digits and the percent sign that its format asks for. Separators and currencies follow the locale."""
    code = re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format).partition(";")[0]
    value, sign = (value * 100, "%") if "%" in code else (value, "")
    if re.fullmatch(r"0{2,}", code) and value.is_integer():  # a postcode, or an article's number
        return f"{value:0{len(code)}.0f}"
    decimals = re.search(r"\.(0+)(?![0#?E])", code)
    # Never fewer digits than the cell holds: the archive is not the place to round.
    exact = f"{value:.0f}" if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"
    fixed = f"{value:.{len(decimals[1])}f}" if decimals else exact
    return (fixed if float(fixed) == float(exact) else exact) + sign


def _unescaped(text: str) -> str:
    """What XML cannot hold is written as `_x000D_`."""
    found = re.sub(r"_x(00[01][0-9A-F]|005F)_", lambda code: chr(int(code[1], 16)), text)
    return found.replace("\r\n", "\n").replace("\0", "")


def _string(element: Element) -> str:
    """Without the hints at how it is pronounced, which are in `rPh`."""
    return _unescaped("".join(one.text or "" for path in ("{*}t", "{*}r/{*}t") for one in element.iterfind(path)))


class _Workbook:
    def __init__(self, package: Package) -> None:
        from openpyxl.styles import numbers
        from openpyxl.utils import cell
        from openpyxl.utils import datetime as dates

        self._package, self._numbers, self._dates, self._cell = package, numbers, dates, cell
        main = package.main("xl/workbook.xml")
        self._book, self._links = package.xml(main), package.links(main)
        is_mac = any(one.get("date1904") in ("1", "true") for one in self._book.iterfind("{*}workbookPr"))
        self._epoch = dates.MAC_EPOCH if is_mac else dates.WINDOWS_EPOCH
        self._strings = [
            _string(one) for part in package.linked(main, "sharedStrings") for one in package.each(part, "si")
        ]
        codes = {str(number): code for number, code in numbers.BUILTIN_FORMATS.items()}
        self._formats: dict[str | None, str] = {}
        for styles in map(package.xml, package.linked(main, "styles")):
            for one in styles.iterfind("{*}numFmts/{*}numFmt"):
                codes[one.get("numFmtId", "")] = one.get("formatCode", "")[:255]
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                self._formats[str(at)] = codes.get(style.get("numFmtId", ""), "")

    def _formatted(self, value: float, code: str) -> str:
        if not (code and self._numbers.is_date_format(code)):
            return _number(value, code)
        if self._numbers.is_timedelta_format(code):
            minutes, seconds = divmod(round(abs(value) * 86400), 60)
            return f"{'-' if value < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        when = self._dates.from_excel(value, self._epoch)
        if isinstance(when, datetime):
            return when.date().isoformat() if when.time() == time() else when.isoformat(" ", "seconds")
        return str(when)

    def _shown(self, cell: Element) -> str:
        """A formula gives the value that was last computed for it, or else itself."""
        kind, value = cell.get("t", "n"), cell.findtext("{*}v") or ""
        if (inline := cell.find("{*}is")) is not None:
            return _string(inline)
        if not value:
            return f"={formula}" if kind != "str" and (formula := cell.findtext("{*}f")) else ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "n":
            with suppress(ValueError, OverflowError):
                return self._formatted(float(value), self._formats.get(cell.get("s"), ""))
        return _BOOLEANS.get(value, value) if kind == "b" else _unescaped(value)

    def _row(self, row: Element) -> str:
        line: list[str] = []
        column, last = 0, 1
        for cell in row.iterfind("{*}c"):
            letters = cell.get("r", "").rstrip("0123456789")
            column = self._cell.column_index_from_string(letters) if letters else column + 1
            if len(cell) and (text := self._shown(cell)):
                line.append("\t" * min(max(column - last, 1 if line else 0), _WIDEST_GAP) + text)
                self._package.spend(len(line[-1]))  # one shared string can stand in every cell
                last = column
        return "".join(line)

    def _comments(self, sheet: str) -> Iterator[str]:
        """A thread also has a plain comment, which repeats it for older programs."""
        package, threads = self._package, set()
        for part in package.linked(sheet, "threadedComment"):
            for comment in package.each(part, "threadedComment"):
                threads.add(comment.get("ref"))
                yield f"Comment on {comment.get('ref')}: {_unescaped(comment.findtext('{*}text') or '')}"
        for part in package.linked(sheet, "comments"):
            for comment in package.each(part, "comment"):
                if comment.get("ref") not in threads:
                    yield f"Comment on {comment.get('ref')}: {''.join(map(_string, comment.iterfind('{*}text')))}"

    def lines(self) -> Iterator[str]:
        for sheet in self._book.iterfind("{*}sheets/{*}sheet"):
            yield f"\n# {sheet.get('name', '')}"
            if link := packages.link_of(sheet):  # an old sheet of macros has none
                part = self._links[link][1]
                yield from filter(None, map(self._row, self._package.each(part, "row")))
                drawings = self._package.linked(part, "drawing")
                yield from filter(None, (slides.drawn(self._package, drawing) for drawing in drawings))
                yield from self._comments(part)


def text_of(data: bytes) -> str:
    with packages.opened("XLSX", data) as package:
        return "\n".join(_Workbook(package).lines()).strip()
