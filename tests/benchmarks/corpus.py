"""A seeded corpus: Zipf word frequencies, log-normal lengths, English and Russian, as one Telegram account export."""

import json
import random
from itertools import accumulate

_COMMON = {
    "en": "the to i a and you it of is that in we for this on have be with not can but will so are if what was do",
    "ru": "и в не на я что с а это как по но ты у так мы да все за то уже там если нет есть еще или надо",
}
_SOUNDS = {
    "en": ("b c d f g h l m n p r s t v w st tr pl ch sh", "a e i o u ea ou", ["", "", "", "", "s", "ed", "ing"]),
    "ru": ("б в г д ж з к л м н п р с т ф ч ш ст пр", "а е и о у я ы", ["", "а", "у", "ом", "е", "ы", "ами"]),
}
VOCABULARY = 60_000
CONTACTS = 5000
END = 1_790_000_000
SPAN = 5 * 365 * 86400


class Words:
    def __init__(self, seed=1):
        self.random = random.Random(seed)
        self.ranked = {language: self._vocabulary(language) for language in _COMMON}
        self._weights = list(accumulate(1 / (rank + 2.7) ** 1.05 for rank in range(VOCABULARY)))

    def _vocabulary(self, language):
        pick, (consonants, vowels, endings) = self.random.choice, _SOUNDS[language]
        consonants, vowels = consonants.split(), vowels.split()
        found = dict.fromkeys(_COMMON[language].split())
        while len(found) < VOCABULARY:
            syllables = 1 if len(found) < 500 else pick([2, 2, 3])
            stem = "".join(pick(consonants) + pick(vowels) for _ in range(syllables)) + pick(consonants)
            found.update(dict.fromkeys(stem + pick(endings) for _ in range(2)))
        return list(found)[:VOCABULARY]

    def text(self, language=None, length=None):
        language = language or ("ru" if self.random.random() < 0.35 else "en")
        length = length or min(int(self.random.lognormvariate(3.0, 1.15)) + 1, 1500)
        words = self.random.choices(self.ranked[language], cum_weights=self._weights, k=length)
        for at in range(7, length, 11):
            words[at] += self.random.choice(",.,?")
        return " ".join(words).capitalize() + "."


def chat_sizes(messages):
    """One chat holds a tenth of everything, and the rest follow Zipf's law."""
    weights = [1 / (rank + 3) for rank in range(max(messages // 1000, 2))]
    sizes = [messages // 10, *(int(messages * 0.9 * weight / sum(weights)) for weight in weights)]
    sizes[-1] += messages - sum(sizes)
    return sizes


def write_export(path, messages):
    """One message a line, so that the baseline and ripgrep can read it too."""
    words = Words()
    chance, first_member = words.random, 0
    with path.open("w", encoding="utf-8") as file:
        file.write('{"personal_information": {"user_id": 1}, "chats": {"list": [\n')
        sizes = chat_sizes(messages)
        for chat, size in enumerate(sizes, 1):
            file.write(
                f'{"," * (chat > 1)}{{"name": "Chat {chat}", "type": "private_group", "id": {chat}, "messages": [\n'
            )
            members = [2 + (first_member + n) % CONTACTS for n in range(max(CONTACTS // len(sizes) + 1, 2))]
            first_member += len(members)
            ts, step = END - SPAN + chance.randrange(SPAN // 50), SPAN * 0.95 / size
            for number in range(1, size + 1):
                # People talk in bursts.
                ts += chance.expovariate(1 / (step * 12)) if chance.random() < 1 / 12 else chance.randrange(1, 60)
                sender = chance.choice(members)
                message = {
                    "id": number,
                    "type": "message",
                    "date_unixtime": str(int(min(ts, END))),
                    "from": f"Name{sender} Sample",
                }
                message |= {"from_id": f"user{sender}", "text": words.text()}
                file.write(json.dumps(message, ensure_ascii=False) + "," * (number < size) + "\n")
            file.write("]}\n")
        file.write("]}}\n")


def queries():
    """For each kind: the query, and the options of the search."""
    words, chance = Words(), random.Random(2)

    def pick(low, high):
        return words.ranked[chance.choice(["en", "en", "ru"])][chance.randrange(low, high)]

    def filters():
        return chance.choice(
            [
                {"chat": f"chat:telegram/1/{chance.randrange(1, 90)}"},
                {"since": "2024-03", "until": "2024-08"},
                {"source": "telegram"},
            ]
        )

    kinds = {
        "rare": lambda: (pick(3000, VOCABULARY), {}),
        "common": lambda: (pick(0, 300), {}),
        "many-word": lambda: (words.text(length=chance.randrange(3, 8)), {}),
        "filtered": lambda: (pick(20, 1000), filters()),
        "date-sorted": lambda: (pick(20, 3000), {"sort": chance.choice(["date_asc", "date_desc"])}),
    }
    return {kind: [make() for _ in range(40)] for kind, make in kinds.items()}
