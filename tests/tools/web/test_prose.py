"""Rendered Markdown keeps every word, and the place of a hit."""

import pytest

from lorelog.tools.web import prose
from lorelog.tools.web.rendering import Marks


def rendered(text, at=None):
    return prose.markdown(text, lambda kind, target: None, Marks(at=at))


@pytest.mark.parametrize(
    "text",
    [
        "|a|b|\n|-|-|\n|`x | y`|pelican|",
        "".join("  " * depth + "- deep\n" for depth in range(12)) + "\npelican",
        "> " * 30 + "pelican",
        "``` pelican here\ncode\n```",
    ],
)
def test_no_word_is_left_out(text):
    assert "pelican" in rendered(text).striptags()


def test_a_list_keeps_its_numbers():
    assert '<li value="1999">' in rendered("2024. good\n1999. bad")
    assert "value" not in rendered("1. one\n1. two")


@pytest.mark.parametrize("shape", ["{}", "- **So** {}", "[{}](https://example.org)", "```\n{}\n```"])
def test_the_passage_of_a_long_line_is_the_very_place(shape):
    text = "# Title\n\n" + shape.format("Herons came. " * 100 + "Herons came. Then they left.")
    before, _, after = str(rendered(text, text.rindex("Herons"))).partition('id="passage"')
    assert (before.count("Herons"), after.count("Herons")) == (100, 1)
