"""Small turns of phrase that every surface shares."""


def one_line(text: str) -> str:
    return " ".join(text.split())


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def size(count: int) -> str:
    units = [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")]
    return next((f"{count / unit:.1f} {name}" for unit, name in units if count >= unit), plural(count, "byte"))


def quoted(text: str) -> str:
    """Every line is marked, so that no text can pass for lorelog's own words."""
    return "\n".join(f"> {line}" for line in text.splitlines() or [""])
