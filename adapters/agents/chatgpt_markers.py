"""The markers in ChatGPT's answers, which its page turns into links, names and cards."""

import re
from collections.abc import Iterator
from contextlib import suppress

from lorelog.adapters.reading import json_stream
from lorelog.adapters.reading.records import at

# A kind and its arguments between private-use characters. An answer that was stopped can end within one.
_MARKER = r"\ue200(\w+)(?:\ue202([^\ue200\ue201]*+))?(?:\ue201|\Z)"
_OLDER = (
    r"(?:&#8203;)?(?::contentReference\[oaicite:\d+\]\{index=\d+\}|``【oaicite:\d+】``|【oaicite:\d+】)(?:&#8203;)?"
    r"|【\d+(?::\d+)?†[^【】\n]*】|:chatgpt-content-reference\{[^{}\n]*\}"
)
_RUN = re.compile(rf"(?<![ \t])([ \t]*+)((?:{_MARKER}|{_OLDER})+)")
# Around the passage that a citation supports.
_BRACKETS = re.compile("[\ue203\ue204\ue206]")
_WRITING = re.compile(r"(?ms)^:::writing\{([^\n]*)\}[ \t]*\n(.*?)(?:\n:::[ \t]*$|\Z)")


def parsed(written: object) -> object:
    """The export puts JSON within strings. None for one that is not valid."""
    with suppress(ValueError):
        return json_stream.decoder.decode(written) if isinstance(written, str) else written
    return None


def _under(value: object, key: str) -> Iterator[object]:
    waiting = [value]
    while waiting:
        if isinstance(one := waiting.pop(), dict):
            yield one.get(key)
            one = list(one.values())
        waiting += reversed(one) if isinstance(one, list) else ()


def _name(entity: object) -> str:
    return entity[1] if isinstance(entity, list) and len(entity) > 1 and isinstance(entity[1], str) else ""


def _stands_for(kind: str, written: str) -> str:
    """The words that the page shows within the sentence. A citation or a row of pictures has none."""
    first = written.partition("\ue202")[0]
    if kind in ("url", "link_title", "video"):
        return first
    if kind.endswith("entity") or kind == "product":
        return _name(parsed(first)) or ("" if first.startswith(("[", "{")) else first)
    if kind == "products" and isinstance(chosen := at(parsed(first), "selections"), list):
        return ", ".join(filter(None, map(_name, chosen)))
    formulas = _under(parsed(first), "content") if kind == "genui" else ()
    return "\n".join(one for one in formulas if isinstance(one, str))


def _shown(run: re.Match[str]) -> str:
    words = " ".join(filter(None, (_stands_for(*marker) for marker in re.findall(_MARKER, run[2]))))
    goes_on = run.string[run.end() : run.end() + 1].isalnum()
    return run[1] + words if words or goes_on else ""


def _written(block: re.Match[str]) -> str:
    """A draft that the page shows in a frame."""
    subject = re.search(r'\bsubject="([^"]*)"', block[1])
    return f"{subject[1]}\n\n{block[2]}" if subject else block[2]


def without_markers(text: str) -> str:
    return _WRITING.sub(_written, _BRACKETS.sub("", _RUN.sub(_shown, text)))


def links(text: str, metadata: object) -> tuple[str, ...]:
    """The pages that an answer cites."""
    found: list[object] = [part for _, written in re.findall(_MARKER, text) for part in written.split("\ue202")]
    references = at(metadata, "content_references")
    for reference in references if isinstance(references, list) else ():
        # `safe_urls` also lists thumbnails, and the same pages with tracking.
        safe = at(reference, "safe_urls")
        found += list(filter(None, _under(reference, "url"))) or (safe if isinstance(safe, list) else [])
    found += _under(at(metadata, "citations"), "url")
    return tuple(dict.fromkeys(one for one in found if isinstance(one, str) and re.match("https?://", one)))
