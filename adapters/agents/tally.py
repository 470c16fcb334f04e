"""Adding up the tokens that a session used, over all readings of its file."""

import msgspec

from lorelog.eventlog import refs
from lorelog.eventlog.events import Tokens

_REMEMBERED_REQUESTS = 20
Counts = tuple[int, int, int]


def total(*numbers: object) -> int:
    """Of those that are counts of tokens."""
    return sum(number for number in numbers if isinstance(number, int) and 0 <= number < 2**40)


def uncached(sent: object, cached: object) -> int:
    """For tools that count the cached tokens among those that were sent."""
    return max(total(sent) - total(cached), 0)


class Tally(msgspec.Struct):
    totals: dict[str, Counts] = {}
    # A tool may write a request's figures with each part of the answer, and the last ones hold.
    requests: list[tuple[int, str, Counts]] = []

    def add(self, request: object, model: object, sent: object, written: object, cached: object) -> None:
        counts = total(sent), total(written), total(cached)
        if not any(counts):
            return
        name = model.encode("utf-8", "replace").decode()[:100] if isinstance(model, str) and model else "unknown"
        key = refs.key(str(request))
        for earlier in [one for one in self.requests if one[0] == key]:
            self.requests.remove(earlier)
            self._count(earlier[1], earlier[2], -1)
        self._count(name, counts, 1)
        if request is not None:
            self.requests = [*self.requests[-_REMEMBERED_REQUESTS:], (key, name, counts)]

    def _count(self, model: str, counts: Counts, sign: int) -> None:
        sent, written, cached = self.totals.get(model, (0, 0, 0))
        self.totals[model] = sent + sign * counts[0], written + sign * counts[1], cached + sign * counts[2]

    def tokens(self) -> tuple[Tokens, ...]:
        return tuple(Tokens(model, *counts) for model, counts in sorted(self.totals.items()))
