"""Invariants of edits, diffs and captured output, on generated input."""

import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from handrail.errors import ToolError
from handrail.features.edit.document import Document, as_shown
from handrail.features.edit.lines import split_lines, unified_diff
from handrail.features.edit.matching import locate
from handrail.system.capture import Capture
from handrail.system.truncation import marker

BOM = b"\xef\xbb\xbf"
pieces = st.lists(st.sampled_from([b"a", b"b(", b" ", b"\t", b"\n", b"\r\n", b"\rc", b"\xff", "é".encode(), b"\x0c"]))
texts = st.text("ab( \t\né$\\", max_size=20)


@settings(max_examples=400)
@given(st.sampled_from([b"", BOM]), pieces, pieces, pieces, texts)
def test_an_edit_changes_no_byte_outside_its_match(bom, head, middle, tail, new):
    head, middle, tail = bom + b"".join(head), b"<" + b"".join(middle) + b">", b"".join(tail)
    document = Document(head + middle + tail)
    old = as_shown(middle.decode(errors="surrogateescape"))
    match = locate(document.text, old, f"[{new}]", everywhere=False)
    after = document.replaced(match.spans, match.new)
    assert (after[: len(head)], after[len(after) - len(tail) :]) == (head, tail)
    assert Document(after).text == document.text.replace(old, f"[{new}]")


@settings(max_examples=400)
@given(pieces, texts, texts)
def test_a_loose_edit_changes_only_whitespace_besides_what_it_was_told(body, old, new):
    head, tail = b"<\t \r\n", b"\n \xff>"
    document = Document(head + b"".join(body) + tail)
    assume(old.strip())
    try:
        match = locate(document.text, old, new, everywhere=False)
    except ToolError:
        return
    after = document.replaced(match.spans, match.new)
    [(start, stop)] = match.spans
    assert "".join(document.text[start:stop].split()) == "".join(old.split())
    assert "".join(match.new.split()) == "".join(new.split())
    assert after.startswith(b"<")
    assert after.endswith(b"\xff>")


@given(pieces)
def test_writing_back_what_was_read_changes_nothing(body):
    document = Document(b"".join(body))
    assert document.rewritten(document.text) == b"".join(body)


@settings(max_examples=200)
@given(*[st.lists(st.sampled_from(["a\n", "b\n", "c\n", "a\n" * 8, "line\n" * 500])).map("".join)] * 2)
def test_a_diff_leads_from_before_to_after(before, after):
    old, new, at = split_lines(before), [], 0
    for line in split_lines(unified_diff("f", before, after))[2:]:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - bool(int(hunk[2]))
            new, at = new + old[at:start], start
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        if line[0] != "-":
            new.append(line[1:])
    assert "".join(new + old[at:]) == after


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(["word ", "\n", "\r\n", "\r", "\x1b[31m", "é", "SECRET-VALUE"]), max_size=80).map("".join),
    st.integers(1, 9),
    st.integers(70, 300),
)
def test_output_is_the_same_however_it_arrives(output, size, limit):
    def captured(size):
        capture, data = Capture(limit, lambda text: text.replace("SECRET-VALUE", "#")), output.encode()
        for start in range(0, len(data), size):
            capture.feed(data[start : start + size])
        return capture.result(), capture.length

    text, length = captured(size)
    assert (text, length) == captured(10_000)
    assert len(text) <= limit
    assert (marker(limit, length) in text) == (length > limit)
    assert not re.search("[\x1b\r\ufffdS]", text)
