"""The text of an XLSX file: a heading for each sheet, a line for each row, and tabs between cells."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time

from lorelog.adapters.reading import packages
from lorelog.adapters.reading.packages import Package
from lorelog.eventlog.errors import Unreadable


def _number(value: float, number_format: str) -> str:
    """With the digits and the percent sign that its format asks for. Separators and currencies follow the locale."""
    code = re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format[:255]).partition(";")[0]
    value, sign = (value * 100, "%") if "%" in code else (value, "")
    if padded := re.fullmatch(r"0{2,}", code):  # a postcode, or an article's number
        return f"{value:0{len(padded[0])}.0f}"
    decimals = re.search(r"\.(0+)(?![0#?E])", code)
    # Never fewer digits than the cell holds: the archive is not the place to round.
    exact = f"{value:.15g}"
    fixed = f"{value:.{len(decimals[1])}f}" if decimals else exact
    return (fixed if float(fixed) == float(exact) else exact) + sign


def _shown(value: object, number_format: str | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format or "")
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    return "" if value is None else str(value)


def _lines(package: Package, data: bytes) -> Iterator[str]:
    import openpyxl

    # A formula gives the value that was last computed for it.
    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)) as book:
        for sheet in book.worksheets:
            yield f"\n# {sheet.title}"
            sheet.reset_dimensions()  # some programs state too few rows, and some a million
            for row in sheet.iter_rows():
                package.spend(len(row) + 10)
                cells = ["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in row]
                package.spend(sum(map(len, cells)))  # one shared string can stand in every cell
                if any(cells):
                    yield "\t".join(cells).rstrip("\t")


def text_of(data: bytes) -> str:
    with packages.opened("XLSX", data) as package, warnings.catch_warnings(action="ignore"):
        sheets = package.listed("xl/workbook.xml", "{*}sheets/{*}sheet")
        rest = (name for name in package.names.difference(sheets) if not name.startswith("xl/media/"))
        package.spend(sum(package.archive.getinfo(name).file_size for name in (*sheets, *rest)))
        try:
            return "\n".join(_lines(package, data)).strip()
        except Unreadable:
            raise
        except Exception as error:  # openpyxl lets every kind of error through for a damaged file
            raise Unreadable(f"the XLSX file cannot be read ({type(error).__name__})") from None
