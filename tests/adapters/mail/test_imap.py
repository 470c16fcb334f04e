"""Against a real Dovecot on loopback."""

import getpass
import mailbox
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from imapclient import IMAPClient
from originals import first_ref, found, mail, traces, write
from running import eventually, free_port, program

from lorelog.adapters.mail import imap

PASSWORD = "correcthorsebattery"


class Dovecot:
    def __init__(self, folder):
        dovecot = program("dovecot")
        import grp
        import pwd

        self.port, self.certificate = free_port(), str(folder / "cert.pem")
        request = (
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -keyout "
            "key.pem -out cert.pem"
        )
        subprocess.run([program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
        owner = pwd.getpwnam("nobody" if os.geteuid() == 0 else getpass.getuser())
        group = grp.getgrgid(owner.pw_gid).gr_name
        folder.chmod(0o777)
        (folder / "dovecot.conf").write_text(f"""
            base_dir = {folder}/run\nstate_dir = {folder}/state\nlog_path = {folder}/log
            protocols = imap\nlisten = 127.0.0.1
            ssl_cert = <{folder}/cert.pem\nssl_key = <{folder}/key.pem
            default_login_user = {owner.pw_name}\ndefault_internal_user = {owner.pw_name}
            default_internal_group = {group}
            auth_mechanisms = plain xoauth2\nauth_failure_delay = 0
            mail_location = maildir:{folder}/mail\nfirst_valid_uid = 1
            passdb {{\ndriver = static\nargs = password={PASSWORD}\n}}
            userdb {{\ndriver = static\nargs = uid={owner.pw_uid} gid={owner.pw_gid} home={folder}\n}}
            service anvil {{\nchroot =\n}}
            service imap-login {{\nchroot =\ninet_listener imap {{\nport = 0\n}}
            inet_listener imaps {{\nport = {self.port}\n}}\n}}
        """)
        self.process = subprocess.Popen([dovecot, "-F", "-c", folder / "dovecot.conf"])
        eventually(self._answers)

    def _answers(self):
        assert self.process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def client(self):
        with IMAPClient(
            "127.0.0.1", self.port, ssl_context=ssl.create_default_context(cafile=self.certificate)
        ) as client:
            client.login("me", PASSWORD)
            yield client

    def add_to(self, lorelog, *options, port=None):
        options = options or ("--password-env", "MAIL_SECRET", "--ca-file", self.certificate)
        lorelog("mail", "add", "me", "--host", "127.0.0.1", "--port", port or self.port, *options)


@pytest.fixture
def dovecot(monkeypatch):
    monkeypatch.setenv("MAIL_SECRET", PASSWORD)
    folder = Path(tempfile.mkdtemp())
    server = Dovecot(folder)
    with server.client() as client:
        for number, word in enumerate(["pelican", "heron", "stork", "crane"]):
            client.append("INBOX", mail(number, word).as_bytes(), flags=["\\Seen"] * (number == 3))
    yield server
    server.process.terminate()
    server.process.wait()
    shutil.rmtree(folder, ignore_errors=True)


def counts(report):
    assert report.problems == []
    return report.added, report.deleted


def test_mail_is_read_without_changing_a_flag_or_storing_the_password(dovecot, lorelog, archive, home):
    def flags():
        with dovecot.client() as client:
            client.select_folder("INBOX", readonly=True)
            return client.get_flags(client.search("ALL"))

    before = flags()
    dovecot.add_to(lorelog)
    assert lorelog.json("import")["added"] == 4
    assert flags() == before and b"\\Recent" in before[1]
    assert traces(PASSWORD, home) == []
    with dovecot.client() as client:
        client.append("INBOX", mail(9, "ibis").as_bytes())
    assert (counts(archive.ingest()), counts(archive.ingest())) == ((1, 0), (0, 0))


def test_moves_copies_and_a_new_uidvalidity_neither_double_nor_delete(dovecot, lorelog, archive):
    dovecot.add_to(lorelog, "--oauth", "--password-command", "echo $MAIL_SECRET", "--ca-file", dovecot.certificate)
    assert counts(archive.ingest()) == (4, 0)
    with dovecot.client() as client:
        client.create_folder("Архив")
        client.select_folder("INBOX")
        client.move([1, 2], "Архив")
        client.copy([3], "Архив")
        assert counts(archive.ingest()) == (0, 0)
        validity = client.folder_status("Архив")[b"UIDVALIDITY"]
        client.delete_folder("Архив")
        client.create_folder("Архив")
        client.append("Архив", mail(1, "heron").as_bytes())
        assert client.folder_status("Архив")[b"UIDVALIDITY"] != validity
        assert (counts(archive.ingest()), found(archive, "pelican OR heron")) == ((0, 1), ["heron"])
        client.delete_messages([3, 4])
        client.expunge()
    assert "--allow-deletions" in archive.ingest().problems[0].cause
    assert counts(archive.ingest(allow_deletions=True)) == (0, 2)


def test_a_dropped_connection_loses_and_deletes_nothing(dovecot, lorelog, archive):
    listener, allowance = socket.create_server(("127.0.0.1", 0)), [3500]

    def carry(source, target, budget):
        with suppress(OSError):
            while (data := source.recv(256)) and (budget := budget - len(data)) > 0:
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def relay():
        with suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", dovecot.port))
                for ends in ((near, far, 10**9), (far, near, allowance[0])):
                    threading.Thread(target=carry, args=ends, daemon=True).start()

    threading.Thread(target=relay, daemon=True).start()
    dovecot.add_to(lorelog, port=listener.getsockname()[1])
    assert "could not be read to the end" in archive.ingest().problems[0].cause
    allowance[0] = 10**9
    archive.ingest()
    allowance[0] = 2500
    assert (archive.ingest().failed, len(archive.recent().results), archive.forgetting.trash()) == (True, 4, [])
    listener.close()


def test_an_untrusted_certificate_and_a_wrong_password_are_named(dovecot, lorelog, monkeypatch):
    dovecot.add_to(lorelog, "--password-env", "MAIL_SECRET")
    assert "not trusted" in lorelog("import", code=1).stdout
    monkeypatch.setenv("MAIL_SECRET", "wrong")
    dovecot.add_to(lorelog)
    assert "refused the login" in lorelog("import", code=1).stdout


def takeout(path, *mails):
    separator = b"From 1@xxx Sat Mar 14 09:00:00 +0000 2026\n"
    return write(path, b"".join(separator + one.as_bytes() + b"\n" for one in mails))


def expunge(dovecot, *uids):
    with dovecot.client() as client:
        client.select_folder("INBOX")
        client.delete_messages(uids)
        client.expunge()


@pytest.mark.parametrize("file_first", [True, False])
def test_a_takeout_and_imap_are_one_mailbox_and_the_server_deletes_only_its_own(
    dovecot, lorelog, archive, tmp_path, file_first
):
    older = mail(7, "ibis", References="<0@example.org>")
    box = takeout(tmp_path / "All.mbox", mail(0, "pelican", X_Gmail_Labels="Inbox"), older, mail(1, "same id"))
    with dovecot.client() as client:
        client.append("INBOX", mail(8, "egret", In_Reply_To="<7@example.org>", References="<0@example.org>").as_bytes())
    dovecot.add_to(lorelog)
    for paths in [(box,), ()] if file_first else [(), (box,)]:
        archive.ingest(*paths)
    assert sorted(chat.messages for chat in archive.chats()) == [1, 1, 2, 3]
    assert archive.ingest(box, reread=True).news == archive.ingest(reread=True).news == 0
    expunge(dovecot, 1, 3)
    assert (counts(archive.ingest()), found(archive, "pelican OR stork")) == ((0, 1), ["pelican"])


@pytest.mark.parametrize("file_first", [True, False])
def test_a_mail_erased_from_one_copy_is_barred_from_the_other(dovecot, lorelog, archive, tmp_path, file_first):
    wordless = mail(9, "", "Ibis")
    with dovecot.client() as client:
        client.append("INBOX", wordless.as_bytes())
    dovecot.add_to(lorelog)
    first, second = [(takeout(tmp_path / "All.mbox", wordless),), ()][:: 1 if file_first else -1]
    archive.ingest(*first)
    lorelog("erase", first_ref(archive, "ibis"), "--yes")
    assert (archive.ingest(*second).excluded, found(archive, "ibis")) == (1, [])


def test_two_accounts_each_keep_their_copy(dovecot, lorelog, archive):
    dovecot.add_to(lorelog)
    login = "--password-env", "MAIL_SECRET", "--ca-file", dovecot.certificate
    lorelog("mail", "add", "work", "--host", "127.0.0.1", "--port", dovecot.port, *login)
    assert counts(archive.ingest()) == (8, 0)


@pytest.mark.parametrize("server_first", [True, False])
def test_a_mail_in_a_maildir_and_on_a_server_goes_when_it_has_left_both(
    dovecot, lorelog, archive, tmp_path, server_first
):
    box = mailbox.Maildir(tmp_path / "Maildir")
    keys = [box.add(mail(n, word)) for n, word in enumerate(["pelican", "heron", "stork"])]
    archive.ingest(tmp_path / "Maildir")
    dovecot.add_to(lorelog)
    assert counts(archive.ingest()) == (1, 0)
    deleted = []
    for step in [lambda: expunge(dovecot, 1), lambda: box.remove(keys[0])][:: 1 if server_first else -1]:
        step()
        deleted.append(archive.ingest().deleted)
    assert deleted == [0, 1]


def test_a_mail_moved_to_a_server_that_has_not_been_read_since_stays(dovecot, lorelog, archive, tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    keys = [box.add(mail(n, word)) for n, word in enumerate(["ibis", "egret", "swan"], 10)]
    dovecot.add_to(lorelog)
    archive.ingest(tmp_path / "Maildir")
    with dovecot.client() as client:
        client.append("INBOX", box.pop(keys[0]).as_bytes())
    assert (archive.ingest(tmp_path / "Maildir").deleted, archive.ingest().deleted) == (0, 0)
    assert found(archive, "ibis") == ["ibis"]


def test_a_folder_is_listed_in_parts_without_a_gap(dovecot, lorelog, archive, monkeypatch):
    monkeypatch.setattr(imap, "_UIDS_AT_ONCE", 2)
    with dovecot.client() as client:
        for number in range(4, 9):
            client.append("INBOX", mail(number, "ibis").as_bytes())
    expunge(dovecot, 1, 5)
    dovecot.add_to(lorelog)
    assert counts(archive.ingest()) == (7, 0)
