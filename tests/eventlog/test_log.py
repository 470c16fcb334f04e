import hashlib
import json
import shutil
import struct
import subprocess
import zlib

import duckdb
import pytest
import zstandard
from running import program

from lorelog.eventlog import batches, erasure, reader, segments, writer
from lorelog.eventlog.errors import LorelogError
from lorelog.eventlog.events import TagSet, decode_lines
from lorelog.eventlog.merge import merge
from lorelog.eventlog.verify import verify
from lorelog.eventlog.writer import Log


@pytest.fixture
def log(home):
    made = Log(home / "log", home / "state")
    for tags in ("ab", "cd", "ef"):
        put(made, tags)
    return made


def put(log, tags):
    log.append([TagSet(ref="note:x", tag=tag, present=True) for tag in tags], "user")


def tags(log):
    return "".join(getattr(event, "tag", "") for event in reversed(list(reader.newest_first(log.root))))


def file_of(log):
    return log.root / segments.find(log.root)[0].name


def test_zstdcat_with_jq_and_duckdb_read_the_log_without_lorelog(log):
    erasure.erase(log, segments.find(log.root)[0], {3})
    script = f"{program('zstdcat')} log/*/*.zst | {program('jq')} -j '.tag // \"-\"'"
    assert subprocess.check_output(script, shell=True, cwd=log.root.parent, text=True) == "ab-def-"
    query = "SELECT string_agg(tag, '' ORDER BY position) FROM read_json(?)"
    assert duckdb.execute(query, [f"{log.root}/*/*.jsonl.zst"]).fetchone() == ("abdef",)


def test_a_reader_written_from_the_format_document_reads_the_log(log):
    data, previous, seen = file_of(log).read_bytes(), bytes(32), []
    while data:
        frame = zstandard.ZstdDecompressor().decompressobj()
        text = frame.decompress(data)
        size, seal, data = len(data) - len(frame.unused_data), frame.unused_data[:166], data
        fields = struct.unpack("<II8sHIQIQqq32s32s32sI8s", seal)
        assert fields[:5] == (0x184D2A5C, 158, b"LORESEAL", 1, 0)
        assert fields[5:8] == (len(seen) + 1, 2, size)
        assert fields[10:12] == (hashlib.sha256(data[:size]).digest(), previous)
        assert fields[13:] == (zlib.crc32(seal[:154]), b"\0LOREEND")
        seen += [json.loads(line)["tag"] for line in text.splitlines()]
        previous, data = hashlib.sha256(seal).digest(), data[size + 166 :]
    assert seen == list("abcdef")


def test_a_write_torn_at_any_byte_is_cut_off_by_the_next_writer(log):
    before, head = file_of(log).read_bytes(), (log.state / "head").read_bytes()
    put(log, "gh")
    whole = file_of(log).read_bytes()
    for cut in range(len(before), len(whole)):
        file_of(log).write_bytes(whole[:cut])
        (log.state / "head").write_bytes(head)
        assert verify(log).ok
        put(log, "z")
        assert (tags(log), verify(log).ok, verify(log).notes, verify(log).devices) == ("abcdefz", True, [], 1)


def test_one_flipped_bit_anywhere_is_found_and_costs_at_most_its_batch(log):
    whole = file_of(log).read_bytes()
    for at in range(len(whole)):
        damaged = whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]
        file_of(log).write_bytes(damaged)
        verdict = verify(log)
        assert not verdict.ok and verdict.events == 4 and verdict.problems[0].offset <= at
        assert merge(damaged, whole).data == whole


def test_a_writer_never_removes_a_damaged_last_batch(log):
    path = file_of(log)
    damaged = path.read_bytes()[:-3] + b"xyz"
    path.write_bytes(damaged)
    put(log, "z")
    assert (path.read_bytes(), tags(log), verify(log).ok) == (damaged, "abcdz", False)


@pytest.mark.parametrize("order", [(0, 2), (1, 2), (0, 1), (1, 0, 2), (0, 2, 1), (0, 1, 1, 2)])
def test_verify_finds_missing_repeated_and_reordered_batches(log, order):
    found = segments.batches(file_of(log).read_bytes())
    file_of(log).write_bytes(b"".join(found[n].pack() for n in order))
    assert not verify(log).ok


def test_verify_finds_a_batch_that_was_resealed_without_an_erasure(log):
    first, second, third = segments.batches(file_of(log).read_bytes())
    forged = batches.reseal(second, second.lines().replace(b'"c"', b'"X"'), 1)
    file_of(log).write_bytes(first.pack() + forged.pack() + third.pack())
    assert [(fault.first_event, fault.last_event) for fault in verify(log).problems] == [(3, 4)]


def test_segments_roll_over_in_one_chain_and_a_missing_one_is_found(log, monkeypatch):
    monkeypatch.setattr(writer, "SEGMENT_BYTES", 1)
    put(log, "g")
    put(log, "h")
    assert (tags(log), verify(log).ok, len(segments.find(log.root))) == ("abcdefgh", True, 3)
    (log.root / segments.find(log.root)[1].name).unlink()
    assert [(fault.first_event, fault.last_event) for fault in verify(log).problems] == [(7, 7)]


def test_a_copied_home_writes_as_another_device_and_after_what_it_has_seen(log, tmp_path):
    copy = shutil.copytree(log.root.parent, tmp_path / "copy")
    other = Log(copy / "log", copy / "state", now=lambda: 1)
    put(other, "z")
    assert (tags(other), verify(other).devices, verify(other).ok) == ("abcdefz", 2, True)


def test_unknown_types_and_fields_are_skipped_and_a_newer_format_is_refused():
    known = b'{"type":"tag_set","ref":"note:x","tag":"a","present":true,"colour":"red"}\n'
    assert [event.tag for event in decode_lines(b'{"type":"from_the_future"}\n' + known)] == ["a"]
    newer = batches.Seal(2, 0, 1, 1, 1, 1, 1, bytes(32), bytes(32), bytes(32))
    with pytest.raises(LorelogError, match="newer lorelog"):
        batches.parse_seal(newer.pack())
