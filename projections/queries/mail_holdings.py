"""What an import needs to know to find a mail that the archive holds in another account, or under other words."""

from collections.abc import Iterable
from datetime import datetime
from urllib.parse import unquote

from lorelog.projections import sql
from lorelog.projections.queries.holdings import Holdings
from lorelog.projections.queries.view import View
from lorelog.projections.tables import erasures, items


class MailHoldings(Holdings):
    """Answers the questions of `adapters.mail.mailbox.KnownMail`."""

    def __init__(self, view: View, followed: Iterable[str]) -> None:
        super().__init__(view)
        self._followed = followed

    def mail_accounts(self) -> list[str]:
        """Those that are followed, and those that have mail in the archive."""
        found, after = set(self._followed), "chat:mail/"
        while ref := sql.value(self.db, "SELECT min(ref) FROM chats WHERE ref > ? AND ref < 'chat:mail0'", after):
            account = ref.split("/")[1]
            found.add(unquote(account))
            after = f"chat:mail/{account}0"  # "0" follows "/"
        return sorted(found)

    def has_chat(self, ref: str) -> bool:
        return items.has_chat(self.db, ref)

    def is_wording_erased(self, source: str, ts: datetime, text: str) -> bool:
        return erasures.has_any(self.db, [erasures.wording_key(source, sql.milliseconds(ts), text)])
