"""What must hold for any bytes. The seeded tests and the longer atheris run share these."""

import io
import os
import sqlite3
from contextlib import contextmanager, suppress

import psutil

from dshadmin.demo.log import logged_hunks
from sessions_app.dsh.edits.file_changes import FileEdit, Look, Overwrite, Replace
from sessions_app.dsh.edits.history import follow
from sessions_app.dsh.edits.hunks import explains, hunks_in, lines_of
from sessions_app.dsh.edits.reversal import undo
from sessions_app.dsh.fold.fold import Fold
from sessions_app.dsh.fold.harvest import Summary
from sessions_app.dsh.log.frames import Lines, read_lines
from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import Refusal
from sessions_app.search import snippets
from sessions_app.search.query import parse

_INDEX = sqlite3.connect(":memory:", check_same_thread=False)
_INDEX.execute("CREATE VIRTUAL TABLE words USING fts5(text, tokenize='ascii')")


@contextmanager
def memory_cap(extra_bytes=2**30):
    """A runaway allocation raises MemoryError. Only Linux enforces this limit."""
    if not psutil.LINUX:
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process(os.getpid()).memory_info().vms + extra_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def check_frames(data):
    for compressed in (True, False):
        for piece in read_lines(io.BytesIO(data), compressed):
            if isinstance(piece, Lines):
                assert 0 <= piece.end.offset <= len(data)
                assert not any(b"\n" in line for line in piece.lines)


def check_events(data):
    fold = Fold(Summary())
    fold.feed(data.split(b"\n"))
    assert [entry.position for entry in fold.harvest.entries] == list(range(1, fold.summary.position + 1))
    for entry in fold.harvest.entries:
        mask(entry.text).encode()


def check_query(text):
    try:
        query = parse(text)
    except Refusal:
        return
    for phrase in (term.phrase for term in query.terms if term.words):
        _INDEX.execute("SELECT 1 FROM words(?)", [phrase]).fetchall()
    if query.wanted:
        snippet = snippets.cut(text, snippets.matcher(query.wanted))
        assert "".join(part for part, _ in snippet.parts) == snippet.text


def check_hunks(data):
    """Each byte is a line from a small set, so that lines repeat. 0xFF parts the text before from the text after."""
    before, after = (
        "".join("abc \n"[byte % 5].strip() + "\n" for byte in part) for part in data.partition(b"\xff")[::2]
    )
    before, after = before.removesuffix("\n" * (len(data) % 3 == 0)), after.removesuffix("\n" * (len(data) % 4 == 0))
    logged = hunks_in(logged_hunks("f", before, after))
    assert explains(logged, before, after)
    for looks in ([], [Look("f", 0, 1, dict(enumerate(lines_of(before), 1)), len(lines_of(before)))]):
        for change in (Overwrite(after, ()), Replace(before, after)):
            if isinstance(change, Replace) and not before:
                continue
            links = follow([*looks, FileEdit("f", 0, 1, change, logged)])
            try:
                restored = undo(links, after, is_untouched=True)
            except Refusal:
                assert not looks
            else:
                assert restored == before or (links[0].is_ending_unknown and lines_of(restored) == lines_of(before))


def check_edit(data):
    """An edit inside a file that was never read whole: where it starts, its length, its new text, 0xFF, the file."""
    head, _, body = data.partition(b"\xff")
    new, before = ("".join("ab\n\nc"[byte % 5] for byte in part) for part in (head[3:], body))
    start, length, flags = head[:3].ljust(3, b"\0")
    change = Replace(before[start : start + length], new, everywhere=bool(flags & 2))
    if (after := change.apply(before)) is None:
        return
    links = follow([FileEdit("f", 0, 1, change, hunks_in(logged_hunks("f", before, after)))])
    with suppress(Refusal):
        assert undo(links, after, is_untouched=bool(flags & 1)) == before
