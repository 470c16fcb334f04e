import math

import pytest
from originals import write

from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream


def opened(path):
    return Original(path, known=None)


def elements(original, mend=None):
    with json_stream.open_json(original, mend) as stream:
        return list(stream.values())


def problem_lines(original):
    return [problem.line for problem in original.problems]


@pytest.fixture(params=[3, 1 << 20])
def any_chunk_size(request, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", request.param)


def test_lines_are_read_as_real_programs_write_them(tmp_path):
    written = ['\ufeff{"a": "ёжик"}'.encode(), rb'{"a": "\ud83d"}', b'{"a": "\t\x01"}', b'{"a": "\xff"}', b'{"a": NaN}']
    original = opened(write(tmp_path / "a.jsonl", b"\r\n".join(written)))
    *texts, number = (record["a"] for record in json_lines.records(original))
    assert (texts, original.problems) == (["ёжик", "\ud83d", "\t\x01", "\udcff"], [])
    assert math.isnan(number)


def test_a_line_between_the_nul_bytes_of_a_power_cut_is_read_and_named(tmp_path):
    original = opened(write(tmp_path / "a.jsonl", b'{"a": 1}\n\0\0\0{"a": 2}\0\0\n'))
    assert (list(json_lines.records(original)), problem_lines(original)) == ([{"a": 1}, {"a": 2}], [2])


@pytest.mark.parametrize(
    "bad", ['{"a": 1,}', r'{"a": "\x0c"}', "[" * 50_000 + "]" * 50_000], ids=["comma", "escape", "deep"]
)
def test_an_invalid_value_costs_only_itself_and_is_named_by_its_line(tmp_path, any_chunk_size, bad):
    original = opened(write(tmp_path / "a.jsonl", f'{{"a": 1}}\n{bad}\n{{"a": 3}}\n'))
    assert (list(json_lines.records(original)), problem_lines(original)) == ([{"a": 1}, {"a": 3}], [2])
    original = opened(write(tmp_path / "a.json", f'[{{"a": 1}},\n{bad},\n123456]'))
    assert (elements(original), problem_lines(original)) == ([{"a": 1}, 123456], [2])


def test_a_format_may_mend_its_own_defect_and_valid_values_are_left_alone(tmp_path, any_chunk_size):
    original = opened(write(tmp_path / "a.json", '["nil", {"a": nil},\n{"a": oops}]'))
    assert elements(original, lambda source: source.replace("nil", "null")) == ["nil", {"a": None}]
    assert problem_lines(original) == [2]
