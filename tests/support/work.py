"""Writing an AI session step by step, as Claude Code does."""

import subprocess
import uuid

from originals import MARCH, claude_session, turn
from running import program

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


class Work:
    def __init__(self, user, name="one", cwd="/code/shop", start=0, branch="main", parent=None):
        self.user, self.cwd, self.ts, self.records = user, str(cwd), MARCH + start, []
        self.id = f"agent-{name}" if parent else str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        self.ref = f"chat:claude-code/local/{self.id}"
        self.more = {"gitBranch": branch} | ({"isSidechain": True, "sessionId": parent.id} if parent else {})

    def add(self, role, content, **more):
        self.ts += 1
        self.records.append(turn(len(self.records), role, content, self.id, self.ts, self.cwd) | self.more | more)
        return self

    def ask(self, text):
        return self.add("user", text)

    def say(self, text):
        return self.add("assistant", text)

    def call(self, name, arguments, result="done", failed=False, **more):
        call_id = f"{self.id}/{len(self.records)}"
        self.add("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": failed}
        return self if result is None else self.add("user", [answer], **more)

    def run(self, command, output="done", failed=False):
        return self.call("Bash", {"command": command}, output, failed)

    def edit(self, path, old="a", new="b", result="done", failed=False):
        arguments = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        return self.call("Edit", arguments, result, failed)

    def commit(self, commit, message):
        return self.run(f'git commit -am "{message}"', f"[main {commit}] {message}\n 1 file changed, 1 insertion(+)")

    def reject(self, name, arguments, reason=""):
        why = f" The user provided the following reason for the rejection: {reason}" if reason else ""
        return self.call(name, arguments, REJECTED + why, failed=True)

    def save(self):
        self.path = claude_session(self.user, *self.records, session=self.id)
        return self


def git(folder, *words):
    folder.mkdir(parents=True, exist_ok=True)
    who = "-c", "user.name=Kai", "-c", "user.email=kai@example.org"
    return subprocess.run(
        [program("git"), *who, *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout.strip()
