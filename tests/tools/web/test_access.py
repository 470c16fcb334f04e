"""Every screen, checked by axe-core, and at the width of a phone."""

import subprocess
import tarfile

import pytest
from originals import CREW, SAID, SESSION, chat, claude_session, first_ref, mail, message, telegram, turn, write
from running import program

from lorelog import Archive

AXE = "axe-core@4.14.1"
# The rules whose findings can change with the colours or the width.
BY_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
SERIOUS = """async (runOnly) => {
    document.querySelectorAll("details:not(.source, .work)").forEach((one) => (one.open = true));
    const { violations } = await axe.run({ resultTypes: ["violations"], ...(runOnly && { runOnly }) });
    const serious = violations.filter((one) => ["serious", "critical"].includes(one.impact));
    return serious.map((one) => [one.id, one.nodes[0].html]);
}"""


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("axe")
    subprocess.run([program("npm"), "pack", AXE, "--ignore-scripts", "--silent"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        return package.extractfile("package/axe.min.js").read().decode()


@pytest.fixture
def screens(archive, home, user, tmp_path):
    edit = {"file_path": "/code/shop/tax.py", "old_string": "floor", "new_string": "round"}
    work = [
        {"type": "text", "text": "# Tax\n\nSee [this](https://example.org), `a`\n\n|a|b|\n|-|-|\n|1|2|"},
        {"type": "tool_use", "name": "ExitPlanMode", "input": {"plan": "Round it"}},
        {"type": "tool_use", "name": "Edit", "input": edit},
    ]
    claude_session(user, turn(1, "user", "pelican " + "x" * 200), turn(2, "assistant", work))
    said = [message(1, "pelican", file="a.txt"), message(2, "pelican", 3, ts=1.8e9, reply_to_message_id=1)]
    notes = [write(tmp_path / f"vault/{name}.md", f"{name} [[Kai Sample]] [[A]]") for name in ("A", "B", "C")]
    originals = telegram(tmp_path / "result.json", chat(said)), write(tmp_path / "a.eml", mail(1, "Hi").as_bytes())
    archive.ingest(*originals, tmp_path / "vault", tmp_path / "nowhere")
    notes[2].unlink()
    write(notes[0], "stork [[Kai Sample]]")
    archive.ingest()
    with Archive(home, client="helper") as agent:
        refs = [
            agent.entries.propose(kind, "ibis", [SAID, '"not said yet"'], [CREW]).ref for kind in ("action", "note")
        ]
        agent.note_call("memex_search", 0, "failed")
    archive.entries.accept(refs[0])
    read = [SAID, f"chat:claude-code/local/{SESSION}", refs[1], "msg:none"]
    return [
        *((path, {}) for path in ("/", "/chats", "/projects", "/people", "/sources")),
        ("/review", {"did": f"did=accept&action=undo&ref={refs[0]}"}),
        ("/sources", {"as_of": "now"}),
        ("/search", {"q": "pelican", "person": "Kai", "since": "2020"}),
        ("/read", {"ref": "contact:telegram/1/2", "with": "Kai"}),
        ("/read", {"ref": first_ref(archive, "stork"), "mark": "stork kai", "at": 0}),
        *(("/read", {"ref": ref}) for ref in read),
        *(
            ("/project", {"name": "shop", "tab": tab, "file": "tax.py"})
            for tab in ("brief", "digest", "decisions", "files")
        ),
    ]


def test_no_screen_has_a_serious_finding_or_is_wider_than_a_phone(axe, screens, page):
    page.add_init_script(axe)
    findings = []
    for path, fields in screens:
        assert page.visit(path, **fields).status == (404 if fields.get("ref") == "msg:none" else 200)
        for scheme, width, rules in ("light", 1280, None), ("dark", 360, BY_LOOKS):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            findings += [(path, fields, scheme, *one) for one in page.evaluate(SERIOUS, rules)]
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (path, fields)
    assert findings == []
