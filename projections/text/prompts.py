"""Telling a request from thanks, from a nod, and from a command to the tool."""

import re

from lorelog.eventlog.patterns import lazy

_THANKS = frozenset(
    "thanks thank thx ty cheers great excellent perfect awesome amazing nice cool wonderful brilliant fantastic lovely "
    "lgtm bye goodbye works worked appreciate appreciated hi hello hey beautiful superb neat sweet thnx tysm helped "
    "helpful спасибо благодарю спс отлично отличная супер класс круто прекрасно идеально здорово замечательно молодец "
    "пока работает заработало привет спасибки пасиб шикарно огонь красота помогло помог получилось сработало "
    "выручил".split()
)
_NODS = frozenset(
    "yes yeah yep y sure ok okay k go ahead on do continue proceed please fine agreed alright right "
    "да ага угу ок окей хорошо ладно давай давайте продолжай продолжи продолжить дальше делай действуй "
    "пожалуйста".split()
)
# These may open thanks as well.
_ASSENT = frozenset("ok okay yes yeah yep alright fine да ага ок окей хорошо".split())
_FILLERS = frozenset(
    "you u very much so a lot that that's thats this it it's its is was all for the your help work job done well good "
    "looks sounds now today and i we we're really just what needed to me see tomorrow stuff many everything again wow "
    "let's lets implement plan night тебе вам большое огромное за помощь работа работу всё все это то что нужно надо "
    "на сегодня очень теперь до завтра так и "
    "fixed solved did trick exactly wanted looking makes sense got clear understood here there are you're you've been "
    "have has day weekend later enough seems as expected like charm love perfectly better best indeed oh ah then "
    "claude codex gemini mate man buddy finally working green tests pass passes passing "
    "понял поняла понятно ясно именно как раз хотел хотела ты вы мне я ещё еще хорошая хорошего дня вечера доброй "
    "ночи наконец тесты проходят прошли готово вот ну".split()
)
# What the thanks are for, up to the end of that clause.
_THANKED_FOR = lazy(
    r"\b(thanks|thank you|спасибо)(?: \w+){0,2}? (?:for|за)(?: (?!(?:now|but|please|теперь|но|а)\b)[\w'-]+){1,6}"
)
_PRAISE = lazy(r"(?:good|well) (?:job|work|done|night)|(?:that's|thats) all|looks good|на сегодня вс[её]")


def _courtesy(text: str) -> set[str] | None:
    """Its words, if it has no others than those of courtesy."""
    said = set(re.findall(r"[\w']+", _THANKED_FOR.sub(r"\1", text[:200].lower().replace("’", "'"))))
    return said if len(text) < 200 and "?" not in text and said <= _THANKS | _NODS | _FILLERS else None


def is_thanks(text: str) -> bool:
    said = _courtesy(text)
    if said is None or said & (_NODS - _ASSENT):
        return False
    return not said or bool(said & _THANKS or _PRAISE.search(text.lower()))


def is_nod(text: str) -> bool:
    """It asks for nothing new, but for the work to go on."""
    return bool((said := _courtesy(text)) and (said & _NODS or "implement" in said)) and not is_thanks(text)


def is_for_the_tool(text: str) -> bool:
    """A slash command or a shell command, or a word that was meant as one."""
    return bool(re.match(r"!(?![\[!])|<bash-(?:input|stderr)>|/[\w:.-]+(?:\s|$)|(?:clear|exit|quit|q)\s*$", text))
