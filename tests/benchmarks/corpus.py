"""Real text for the benchmarks: the lifetime archive, as it is or in copies."""

import json
import random

import zstandard

# Four copies under other chats and dates make a million messages.
MILLION = 4
_SHIFT_SECONDS = 400 * 86_400


def files(data):
    return sorted(data.glob("*.jsonl.zst"))


def lines(path):
    with zstandard.open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def copies(data, count, folder):
    """The files of the archive itself, and of as many more copies as make `count`."""
    found = files(data)
    for number in range(1, count):
        for path in files(data):
            found.append(copy := folder / f"{number}-{path.name}")
            if not copy.exists():
                with zstandard.open(draft := folder / "draft", "wt", encoding="utf-8") as out:
                    for one in lines(path):
                        one |= {"chat": f"{one['chat']}-{number}", "ts": one["ts"] - number * _SHIFT_SECONDS}
                        out.write(json.dumps(one) + "\n")
                draft.rename(copy)
    return found


class Passages:
    """Seeded runs of the archive's words, to fill other formats with."""

    def __init__(self, data):
        self.random = random.Random(1)
        self._words = [word for path in files(data) for one in lines(path) for word in one["text"].split()[:100]]

    def text(self, length=40):
        start = self.random.randrange(len(self._words) - length)
        return " ".join(self._words[start : start + length])
