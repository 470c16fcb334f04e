"""Small exports and stores in the shapes that their programs write today."""

import plistlib

from originals import MARCH, database, iso, write

APPLE_MARCH = MARCH - 978_307_200


def marker(*parts):
    return "\ue200" + "\ue202".join(parts) + "\ue201"


def node(role, *parts, kind="text", recipient="all", **metadata):
    content = {"content_type": kind} | ({"text": parts[0]} if kind == "code" else {"parts": list(parts)})
    return {"author": {"role": role}, "content": content, "recipient": recipient, "metadata": metadata}


def chatgpt(*messages):
    mapping = {
        f"m{n}": {"parent": f"m{n - 1}", "message": {"id": f"m{n}", "create_time": MARCH + n, **message}}
        for n, message in enumerate(messages)
    }
    return [{"conversation_id": "c1", "title": "Bees", "mapping": mapping}]


def tool(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


def claude_ai(*messages):
    said = [{"uuid": f"m{n}", "created_at": iso(MARCH + n), **message} for n, message in enumerate(messages)]
    return [{"uuid": "c1", "name": "Bees", "chat_messages": said}]


def slack(folder, *messages):
    write(folder / "users.json", [{"id": "U1", "team_id": "T1", "real_name": "Kai"}])
    write(folder / "channels.json", [{"id": "C1", "name": "hives"}])
    write(folder / "hives/2026-03-14.json", [{"ts": f"{MARCH + n}.0001", **one} for n, one in enumerate(messages)])
    return folder


def emlx(data, **properties):
    return b"%-10d\n" % len(data) + data + plistlib.dumps({"flags": 1, **properties})


def wirecat(path, **rows):
    schema = """
        CREATE TABLE accounts(pk INTEGER PRIMARY KEY, provider, native_id);
        CREATE TABLE identities(pk, native_id);
        CREATE TABLE chats(pk, account_pk, native_id);
        CREATE TABLE messages(pk INTEGER PRIMARY KEY, chat_pk, native_id, sender_identity_pk, sent_at, text);
        CREATE TABLE attachments(pk, message_pk, kind, name);
        CREATE TABLE attachment_texts(attachment_pk, text, written_at);
        CREATE TABLE transcripts(chat_pk, message_native_id, text, heard_at)"""
    return database(path, schema, **rows)


def memex(path, *rows, conversations=()):
    """A row is a source, a conversation, a role, a text and its metadata."""
    schema = """
        CREATE TABLE messages(id, msg_id, ts, sender, source, conversation_id, role, text, metadata);
        CREATE TABLE conversations(conversation_id, title, parent_conversation_id)"""
    messages = [(n, f"r{n}", MARCH + n, "me" if row[2] == "user" else row[0], *row) for n, row in enumerate(rows)]
    return database(path, schema, messages=messages, conversations=conversations)


def archived(text, transcript=None):
    """An NSAttributedString in a typedstream."""

    def string(words):
        size = len(data := words.encode())
        if size < 128:
            return bytes([size]) + data
        return (b"\x81" + size.to_bytes(2, "little") if size < 2**15 else b"\x82" + size.to_bytes(4, "little")) + data

    start = b"\x04\x0bstreamtyped\x81\xe8\x03\x84\x01@\x84\x84\x84\x12NSAttributedString\0\x84\x84\x08NSObject\0\x85"
    whole = start + b"\x92\x84\x84\x84\x08NSString\x01\x94\x84\x01+" + string(text) + b"\x86\x84\x02iI\x01\x01"
    heard = b"\x92\x84\x96\x96\x14IMAudioTranscription\x86\x92\x84\x96\x96" + string(transcript) if transcript else b""
    return whole + heard + b"\x86\x86"


def chat_db(path):
    schema = """
        CREATE TABLE handle(ROWID INTEGER PRIMARY KEY, id);
        CREATE TABLE chat(ROWID INTEGER PRIMARY KEY, guid, chat_identifier, display_name);
        CREATE TABLE chat_handle_join(chat_id, handle_id);
        CREATE TABLE chat_message_join(chat_id, message_id);
        CREATE TABLE attachment(ROWID INTEGER PRIMARY KEY, filename, mime_type, transfer_name);
        CREATE TABLE message_attachment_join(message_id, attachment_id);
        CREATE TABLE message(ROWID INTEGER PRIMARY KEY, guid, date, text, attributedBody, handle_id, is_from_me,
            associated_message_type, thread_originator_guid, date_edited, message_summary_info, item_type,
            group_title)"""
    chats = [(1, "iMessage;-;+15550100", "+15550100", ""), (2, "SMS;-;+15550100", "+15550100", "")]
    chats += [(3, "iMessage;+;chat7", "chat7", "Choir"), (4, "iMessage;+;chat8", "chat8", None)]
    people = [(1, "+15550100"), (2, "lee@example.org")]
    return database(path, schema, handle=people, chat=chats, chat_handle_join=[(1, 1), (2, 1), (4, 1), (4, 2)])


def texted(path, row, text=None, *, chat=1, handle=1, mine=0, date=None, body=None, reaction=0, reply=None, title=None):
    date = (APPLE_MARCH + row) * 10**9 if date is None else date
    message = row, f"G{row}", date, text, body, handle, mine, reaction, reply, 0, None, 2 if title else 0, title
    return database(path, "SELECT 1", message=[message], chat_message_join=[(chat, row)] if chat else [])
