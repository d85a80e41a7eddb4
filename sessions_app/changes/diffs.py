"""One file's net change as lines to show, masked before they are compared or cut."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from django.utils.safestring import SafeString
from django.utils.translation import gettext

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.edits.net import Net, NetPiece, net_change
from sessions_app.dsh.home.paths import base_name
from sessions_app.lib.diffs import ADDED, REMOVED, Line, compare, hunks, with_end_marked
from sessions_app.lib.masking import Secrets, find, prepared, values_in
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import Session
from sessions_app.transcript.markup.diffs import DiffBlock, diff_html

from .recorded import Names, RecordedFile


@dataclass
class FileDiff:
    path: str
    relative: str | None  # None outside the workspace
    is_created: bool = False
    blocks: list[DiffBlock] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_masked: bool = False

    @property
    def name(self) -> str:
        return self.relative or self.path

    @property
    def status(self) -> str:
        return "created" if self.is_created else "modified"

    @property
    def added(self) -> int:
        return sum(line.sign == ADDED for block in self.blocks for line in block.lines)

    @property
    def removed(self) -> int:
        return sum(line.sign == REMOVED for block in self.blocks for line in block.lines)

    @property
    def length(self) -> int:
        return sum(len(block.lines) for block in self.blocks)

    def html(self, most_lines: int) -> SafeString:
        return diff_html(self.blocks, base_name(self.path), most_lines)


class Differ:
    """Makes the diffs of one session for one reader."""

    def __init__(self, actor: Actor, session: Session, reveal: bool = False) -> None:
        if reveal:
            require(actor, Role.OPERATOR)
        self._secrets = None if reveal else secrets_of(session.session_id)
        self._names = Names(session.cwd)

    def of_file(self, file: RecordedFile) -> FileDiff:
        net = net_change(file.links)
        diff = self._diff(file.path, net)
        if net.has_gaps:
            diff.notes.append(gettext("The log records some of its changes only in part."))
        if net.includes_others:
            diff.notes.append(gettext("This includes what was changed by hand or by a command between the calls."))
        return diff

    def between(self, path: str, old: str, new: str) -> FileDiff:
        return self._diff(path, Net([NetPiece(old, new, line=1)]))

    def masked_lines(self, old: str, new: str) -> set[str]:
        """The lines of two texts that this reader may not see as they are."""
        [masked] = self._masked([NetPiece(old, new)])
        return set(f"{old}\n{new}".split("\n")) - set(f"{masked.old}\n{masked.new}".split("\n"))

    def mask(self, text: str) -> str:
        return self._secrets.mask(text) if self._secrets else text

    def _diff(self, path: str, net: Net) -> FileDiff:
        shown_path, pieces = self.mask(path), self._masked(net.pieces)
        diff = FileDiff(shown_path, self._names.relative(shown_path), net.is_created, _blocks(pieces))
        diff.is_masked = pieces != net.pieces
        if diff.is_masked:
            diff.notes.append(gettext("Credentials are masked, so a change to one may not show."))
        return diff

    def _masked(self, pieces: list[NetPiece]) -> list[NetPiece]:
        """What one side gives away is masked on the other too. The mirror has not seen the context of edits."""
        if not (secrets := self._secrets):
            return pieces
        found: dict[str, str] = {}
        has_findings = False
        for text in (prepared(side) for piece in pieces for side in (piece.old, piece.new)):
            if findings := find(text):
                found, has_findings = found | values_in(text, findings), True
        if not has_findings and not secrets.values:
            return pieces
        if not found.keys() <= secrets.values.keys():
            secrets = Secrets(secrets.values | found)
        return [replace(piece, old=secrets.mask(piece.old), new=secrets.mask(piece.new)) for piece in pieces]


def _blocks(pieces: list[NetPiece]) -> list[DiffBlock]:
    in_order = sorted(pieces, key=lambda piece: piece.line or 0)
    is_laid_out = all(piece.line for piece in pieces) and all(
        (above.line or 0) + above.old.count("\n") <= (below.line or 0) for above, below in pairwise(in_order)
    )
    blocks, growth = [], 0
    for piece in in_order if is_laid_out else pieces:
        offset = (piece.line or 1) - 1
        compared = compare(with_end_marked(piece.old), with_end_marked(piece.new))
        lines = [_moved(line, offset, offset + growth) for line in compared]
        is_numbered = is_laid_out or (piece.line is not None and not piece.meets_earlier)
        blocks += [DiffBlock(part, is_numbered, is_laid_out) for part in hunks(lines)]
        growth += (piece.new.count("\n") - piece.old.count("\n")) * is_laid_out
    return blocks


def _moved(line: Line, old_offset: int, new_offset: int) -> Line:
    if not old_offset and not new_offset:
        return line
    old, new = line.old_number, line.new_number
    return Line(line.sign, line.text, old and old + old_offset, new and new + new_offset)
