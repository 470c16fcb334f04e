"""Giving each mail of an account its thread and its ref: the one that the archive has for it, if there is one."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from email.message import Message
from typing import NamedTuple, Protocol, cast

from lorelog.adapters.mail import message, misreadings
from lorelog.adapters.mail.message import Letter
from lorelog.adapters.original import Known, Original
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import MessageSeen

SOURCE = "mail"


class KnownMail(Known, Protocol):
    def mail_accounts(self) -> list[str]: ...
    def has_chat(self, ref: str) -> bool: ...
    def is_wording_erased(self, source: str, ts: datetime, text: str) -> bool: ...


class _Place(NamedTuple):
    """`account` is the one that first brought the mail, and `own_id` its Message-ID or else its identity."""

    ref: str
    account: str
    own_id: str


def _origin(account: str, message_id: str) -> str:
    return refs.short_id(SOURCE, account, message_id, length=16)


def _new_thread(account: str, letter: Letter, own_id: str) -> str:
    return refs.chat(SOURCE, account, refs.short_id([*letter.ancestors, own_id][0]))


class Mailbox:
    """Mail on disk does not say whose it is, so it joins any account. Two IMAP accounts each keep their own copy.

    `borrowed` are the refs of the mails read that another account brought.
    """

    def __init__(self, original: Original, account: str) -> None:
        self.original = original
        self.account = account
        self.borrowed: set[str] = set()
        self._known = cast("KnownMail", original.known())
        self._threads: dict[str, str] = {}
        known_accounts = self._known.mail_accounts()
        self._is_first = not known_accounts
        self._accounts = list(dict.fromkeys([account, *(known_accounts if account == refs.LOCAL else [refs.LOCAL])]))

    def _threads_of(self, account: str, message_id: str) -> list[str]:
        origin = _origin(account, message_id)
        return [self._threads[origin]] if origin in self._threads else self._known.chats_of_origin(origin)

    def _thread(self, letter: Letter, own_id: str) -> str:
        # A mail that names only its parent joins the parent's thread; one seen before stays where it is.
        for account in self._accounts:
            for message_id in (own_id, *letter.ancestors[:1]):
                if chats := self._threads_of(account, message_id):
                    return chats[0]
        fresh = [_new_thread(account, letter, own_id) for account in self._accounts]
        return next(filter(self._known.has_chat, fresh), fresh[0]) if len(fresh) > 1 else fresh[0]

    def _chats(self, letter: Letter, own_id: str) -> Iterator[tuple[str, str]]:
        """Each chat in which the mail could be, or have been before an erasure, and the account that put it there."""
        for account in self._accounts:
            yield from ((chat, account) for chat in self._known.chats_of_origin(_origin(account, own_id)))
        if self._known.has_erasures:
            for account in self._accounts:
                parents = [chat for parent in letter.ancestors[:1] for chat in self._threads_of(account, parent)]
                yield from ((chat, account) for chat in (*parents, _new_thread(account, letter, own_id)))

    def _find(self, letter: Letter, identities: Iterable[str]) -> _Place | None:
        chats = list(self._chats(letter, letter.id)) if letter.id is not None else None
        for identity in identities if chats != [] else ():
            own_id = letter.id_or(identity)
            for chat, account in chats or self._chats(letter, own_id):
                ref = refs.message(chat, identity)
                if self._known.message_time(ref) or (self._known.has_erasures and self._known.is_erased(ref)):
                    return _Place(ref, account, own_id)
        return None

    def _may_be_misread(self, letter: Letter) -> bool:
        if self._known.has_erasures:
            return True
        return any(self._chats(letter, letter.id)) if letter.id is not None else not self._is_first

    def read(
        self, data: bytes, received: datetime, complete: Callable[[Message], None] = lambda mail: None
    ) -> MessageSeen | None:
        """`complete` puts in the parts that are stored apart from the mail."""
        try:
            complete(mail := message.parsed(data))
            return self._event(mail, received)
        except (Unreadable, UnicodeError, RecursionError) as error:  # a codec that fails, or endless nesting
            self.original.refuse(f"the mail cannot be read: {error}")
            return None

    def _event(self, mail: Message, received: datetime) -> MessageSeen:
        letter, decoding = message.read(mail)
        identity, ts, body = letter.identity, letter.date or received, letter.body
        place = self._find(letter, [identity])
        if place is None and not decoding.is_plain and self._may_be_misread(letter):
            readings = misreadings.letters(mail)
            place = self._find(letter, misreadings.identities(readings))
            if place is None and self._known.has_erasures:
                # Its thread went with it, so only its words tell. The import bars them.
                bodies = dict.fromkeys(reading.body for reading in readings)
                body = next((one for one in bodies if self._known.is_wording_erased(SOURCE, ts, one)), body)
        is_barred = self._known.has_erasures and self._known.is_wording_erased(SOURCE, ts, body)
        if not is_barred and (more := message.only_in_html(mail, body, decoding.assumed)):
            body = f"{body}\n\n{more}"
        if place is None:
            own_id = letter.id_or(identity)
            place = _Place(refs.message(self._thread(letter, own_id), identity), self.account, own_id)
        self._threads[_origin(self.account, place.own_id)] = refs.chat_of(place.ref)
        if place.account != self.account:
            self.borrowed.add(place.ref)
        for remark in decoding.remarks:
            self.original.problem(f"{place.ref}: {remark}")
        return MessageSeen(
            ref=place.ref,
            ts=ts,
            role="user",
            text=body,
            author=letter.author,
            sender=letter.sender,
            origin=_origin(place.account, place.own_id),
            subject=letter.subject,
            recipients=letter.recipients,
            attachments=letter.attachments,
        )
