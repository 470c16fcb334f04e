from originals import MARCH, append, claude_session, database, found, lines, rollout, turn, write

UTTERANCE = {"type": "utterance", "cwd": "/code/shop", "body": {"text": "First line\npelican"}}


def warnings(archive):
    return [finding.text for finding in archive.doctor() if "no message" in finding.text], archive.overview().warnings


def test_an_unknown_record_is_kept_once_and_bookkeeping_is_not(archive, user):
    block = {"type": "hologram", "caption": "heron"}
    claude_session(user, turn(1, "user", ["Hello", block]), UTTERANCE, {"type": "last-prompt", "lastPrompt": "stork"})
    report = archive.ingest()
    assert (report.unknown, report.problems) == ({"block hologram": 1, "utterance": 1}, [])
    assert [len(found(archive, word, tools=True)) for word in ("pelican", "heron", "stork")] == [1, 1, 0]
    assert (found(archive, "pelican"), archive.ingest(reread=True).news, warnings(archive)) == ([], 0, ([], []))


def test_an_unknown_record_obeys_the_exclusion_of_its_project(archive, user, tmp_path):
    project = write(tmp_path / "secret/.lorelogignore", "").parent
    claude_session(user, UTTERANCE | {"cwd": str(project)})
    archive.ingest()
    assert found(archive, "pelican", tools=True) == []


def test_a_session_that_gives_no_message_is_a_problem_until_it_does(archive, user):
    path = claude_session(user, UTTERANCE)
    report = archive.ingest()
    assert report.failed and "gave no message" in report.problems[0].cause
    archive.ingest()
    in_doctor, in_overview = warnings(archive)
    assert in_doctor == in_overview and in_overview[0].startswith("claude-code has new data")
    append(path, lines(turn(1, "user", "Hello")))
    assert (archive.ingest().problems, warnings(archive)) == ([], ([], []))


def test_a_session_that_goes_on_in_an_unknown_way_is_a_problem(archive, user):
    path = claude_session(user, turn(1, "user", "Hello"))
    archive.ingest()
    append(path, lines({"type": "weather-state", "degrees": 3}))
    assert archive.ingest().problems == []
    append(path, lines(UTTERANCE))
    assert [problem.fatal for problem in archive.ingest().problems] == [False] and archive.overview().warnings


def test_a_session_that_was_only_opened_is_no_problem(archive, user):
    rollout(user)
    claude_session(user, {"type": "file-history-snapshot"})
    assert (archive.ingest().problems, warnings(archive)) == ([], ([], []))


def test_a_database_that_grows_in_new_tables_is_a_problem(archive, user):
    schema = """CREATE TABLE session(id, title, directory, time_created); CREATE TABLE account(token);
        CREATE TABLE message(id, session_id, time_created, data); CREATE TABLE part(id, message_id, session_id, data)"""
    rows = {"session": [("s", "", "", MARCH)], "message": [("m", "s", MARCH, {"role": "user"})]}
    path = user / ".local/share/opencode/opencode.db"
    database(path, schema, **rows, part=[("p", "m", "s", {"type": "text", "text": "Hello"})])
    archive.ingest()
    database(path, "SELECT 1", account=[("a" * 9000,), ("b",)])
    assert archive.ingest().problems == []
    database(path, "CREATE TABLE chat_turns_v3(data)", chat_turns_v3=[("one",), ("two",)])
    assert len(archive.ingest().problems) == 1 and archive.overview().warnings[0].startswith("opencode")


def test_turns_under_another_name_are_kept(archive, user):
    session = {"version": 2, "updated_at": "", "sessionId": "s", "turns": [{"who": "user", "text": "pelican"}]}
    write(user / ".cline/data/sessions/s/s.messages.json", session)
    assert archive.ingest().failed and len(found(archive, "pelican", tools=True)) == 1
