"""Against a real Dovecot on loopback."""

import getpass
import grp
import os
import pwd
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
from originals import found, mail, traces
from running import eventually, free_port, program

PASSWORD = "correcthorsebattery"


class Dovecot:
    def __init__(self, folder):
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
        self.process = subprocess.Popen([program("dovecot"), "-F", "-c", folder / "dovecot.conf"])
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
