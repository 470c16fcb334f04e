"""Who may reach the web page, and what it refuses."""

import http.client
from urllib.parse import urlencode, urlsplit

import psutil
from originals import CREW, SAID, chat, first_ref, message, telegram, write
from systems import WINDOWS


def test_only_this_computer_with_the_token_gets_in(served, archive, tmp_path):
    write(tmp_path / "files/page.html", "<script>alert(1)</script>")
    export = telegram(tmp_path / "result.json", chat([message(1, "Friday", file="files/page.html")]))
    archive.ingest(export, write(tmp_path / "vault/Plan.md", "stork"))
    address = urlsplit(served.link)
    origin = {"Origin": f"http://{address.netloc}"}
    task = archive.entries.add("task", "x").ref

    def ask(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse()

    allowed = ask(f"/?{address.query}")
    cookie = allowed.headers["set-cookie"].partition(";")[0]
    assert (
        "default-src 'none'" in allowed.headers["content-security-policy"]
        and "unsafe" not in allowed.headers["content-security-policy"]
    )
    # On Windows the process that was started is only a launcher.
    sockets = psutil.net_connections() if WINDOWS else psutil.Process(served.pid).net_connections()
    listening = [one.laddr for one in sockets if one.status == "LISTEN"]
    assert {one.ip for one in listening if not WINDOWS or one.port == address.port} == {"127.0.0.1"}
    refused = [
        ask("/"),
        ask("/?token=wrong"),
        ask("/static/page.css"),
        ask("/", Cookie=cookie, Host="rebound.example"),
        ask("/", Cookie=cookie, Origin="http://other.example"),
    ]
    refused += [
        ask("/decide", "POST", f"action=done&ref={task}", Cookie=cookie, **other)
        for other in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"})
    ]
    refused += [ask("/drop", "POST", "x", Cookie=cookie), ask("/drop", "POST", "x", Origin=origin["Origin"])]
    assert ([one.status for one in refused], archive.entries.get(task).status) == ([403] * 10, "open")
    for back in ("//other.example", "http://other.example/review", "/\\other.example"):
        done = ask("/decide", "POST", urlencode({"action": "done", "ref": task, "back": back}), Cookie=cookie, **origin)
        assert done.headers["location"].startswith("/review?")
    half = '--b\r\nContent-Disposition: form-data; name="export"; filename="a.json"\r\n\r\n{"chats'
    upload = {"Content-Type": "multipart/form-data; boundary=b", "Cookie": cookie, **origin}
    assert [ask("/drop", "POST", body, **upload).status for body in (half, "x", "")] == [400] * 3
    assert list(archive.store.home.inbox.iterdir()) == []
    file = ask(f"/file?ref={SAID}", Cookie=cookie)
    assert (file.headers["content-type"], file.headers["content-disposition"][:10]) == (
        "application/octet-stream",
        "attachment",
    )
    for path in (
        "/file?ref=/etc/passwd",
        f"/file?ref={SAID}&n=1",
        f"/file?ref={CREW}",
        f"/picture?ref={SAID}",
        "/static/../routes.py",
        f"/file?ref={first_ref(archive, 'stork')}",
    ):
        assert ask(path, Cookie=cookie).status == 404
