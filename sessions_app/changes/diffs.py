"""One file's net change as lines to show, masked before they are compared or cut."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.edits.fitting import fitted_change
from sessions_app.dsh.edits.net import Net, Piece, net_change
from sessions_app.dsh.home.paths import is_local
from sessions_app.lib.diffs import ADDED, REMOVED, Line, compare, hunks, with_end_marked
from sessions_app.lib.masking import Secrets, find, prepared, values_in
from sessions_app.lib.refusals import Refusal
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import Session

from .on_disk import read_text
from .recorded import Names, RecordedFile

_ENDINGS_ASSUMED = gettext_noop(
    "Neither the log nor the file proves its old line endings and final newline. "
    "If git rejects the patch, try --ignore-whitespace."
)
_PLACES_ASSUMED = gettext_noop(
    "Neither the log nor the file gives the line numbers. Check the result if the file has identical blocks."
)


@dataclass(frozen=True)
class Block:
    """Changed lines with their context. Where the log gives no numbers, they count from an arbitrary start."""

    lines: list[Line]
    piece: Piece
    has_old_numbers: bool
    has_new_numbers: bool


@dataclass
class FileDiff:
    path: str
    relative: str | None  # None outside the workspace
    is_created: bool = False
    blocks: list[Block] = field(default_factory=list)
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


class Differ:
    """Makes the diffs of one session for one reader."""

    def __init__(self, actor: Actor, session: Session, reveal: bool = False) -> None:
        if reveal:
            require(actor, Role.OPERATOR)
        self._secrets = None if reveal else secrets_of(session.session_id)
        self._names = Names(session.cwd)

    def of_file(self, file: RecordedFile) -> FileDiff:
        net = net_change(file.links)
        return self._noted(file.path, net, self._masked(net.pieces))

    def for_patch(self, file: RecordedFile) -> FileDiff:
        """Fitted to the file on the disk, with a note on whatever may keep git from applying it rightly."""
        net = self._fitted(file) or net_change(file.links)
        masked = self._masked(net.pieces)
        is_exact = masked == net.pieces or _shown(masked) == _shown(net.pieces)
        if not is_exact and _line_counts(masked) != _line_counts(net.pieces):
            # A private key has shrunk to one line, so the context would reach lines that only the disk holds.
            net = net_change(file.links)
            masked = self._masked(net.pieces)
        diff = self._noted(file.path, net, net.pieces if is_exact else masked)
        if not net.has_own_endings:
            diff.notes.append(gettext(_ENDINGS_ASSUMED))
        if any(block.piece.line is None and block.piece.is_whole_lines for block in diff.blocks):
            diff.notes.append(gettext(_PLACES_ASSUMED))
        if diff.is_masked:
            diff.notes.append(gettext("Reveal the credentials, or add --raw, for an exact patch."))
        return diff

    def _fitted(self, file: RecordedFile) -> Net | None:
        if not file.is_created and is_local(file.path) and self._names.relative(file.path):
            with suppress(Refusal):
                current, modified = read_text(file.path)
                return fitted_change(file.links, current, is_untouched=modified <= file.edits[-1].time)
        return None

    def _noted(self, path: str, net: Net, pieces: list[Piece]) -> FileDiff:
        diff = self._diff(path, net, pieces)
        if net.has_gaps:
            diff.notes.append(gettext("The log records some of its changes only in part. A patch leaves those out."))
        if net.includes_others:
            diff.notes.append(gettext("This includes what was changed by hand or by a command between the calls."))
        return diff

    def between(self, path: str, old: str, new: str) -> FileDiff:
        net = Net([Piece(old, new, line=1)], is_whole_file=True)
        return self._diff(path, net, self._masked(net.pieces))

    def mask(self, text: str) -> str:
        return self._secrets.mask(text) if self._secrets else text

    def _diff(self, path: str, net: Net, pieces: list[Piece]) -> FileDiff:
        """`pieces` are those of `net`, as this reader may see them."""
        shown_path = self.mask(path)
        diff = FileDiff(shown_path, self._names.relative(shown_path), net.is_created, _blocks(pieces))
        diff.is_masked = pieces != net.pieces
        if diff.is_masked:
            diff.notes.append(gettext("Credentials are masked, so a change to one may not show."))
        return diff

    def _masked(self, pieces: list[Piece]) -> list[Piece]:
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


def _shown(pieces: list[Piece]) -> list[tuple[str, str]]:
    """Most of a whole file lies outside its hunks, and a credential there alters none of them."""
    return [(line.sign, line.text) for block in _blocks(pieces) for line in block.lines]


def _line_counts(pieces: list[Piece]) -> list[int]:
    return [side.count("\n") for piece in pieces for side in (piece.old, piece.new)]


def _blocks(pieces: list[Piece]) -> list[Block]:
    in_order = sorted(pieces, key=lambda piece: piece.line or 0)
    is_laid_out = all(piece.line for piece in pieces) and all(
        (above.line or 0) + above.old.count("\n") <= (below.line or 0) for above, below in pairwise(in_order)
    )
    blocks, growth = [], 0
    for piece in in_order if is_laid_out else pieces:
        # To `git apply`, line 1 means the top of the file, and any other is only where it starts to look.
        offset = (piece.line or piece.line_then or 2) - 1
        compared = compare(with_end_marked(piece.old), with_end_marked(piece.new))
        lines = [_moved(line, offset, offset + growth) for line in compared]
        is_numbered = is_laid_out or (piece.line is not None and not piece.meets_earlier)
        blocks += [Block(part, piece, is_numbered, is_laid_out) for part in hunks(lines)]
        growth += (piece.new.count("\n") - piece.old.count("\n")) * is_laid_out
    return blocks


def _moved(line: Line, old_offset: int, new_offset: int) -> Line:
    if not old_offset and not new_offset:
        return line
    old, new = line.old_number, line.new_number
    return Line(line.sign, line.text, old and old + old_offset, new and new + new_offset)
