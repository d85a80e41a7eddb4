"""One file's net change as lines to show, masked before they are compared or cut."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from django.utils.safestring import SafeString
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.edits.file_changes import ShellCommand
from sessions_app.dsh.edits.history import Link
from sessions_app.dsh.edits.net import Net, NetPiece, net_change
from sessions_app.dsh.edits.steps import Contents, Erased, Step, take_back
from sessions_app.dsh.home.paths import base_name
from sessions_app.dsh.recordings.store import RecordingEntry
from sessions_app.lib.diffs import ADDED, REMOVED, DiffLine, compare, hunks, with_end_marked
from sessions_app.lib.figures import size
from sessions_app.lib.masking import Secrets, find, prepared, values_in
from sessions_app.lib.refusals import NotReversible
from sessions_app.lib.text import one_line, storable
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import Session
from sessions_app.recording.wording import UNKEPT
from sessions_app.transcript.markup.diffs import DiffBlock, diff_html

from .names import Names
from .recorded import Recorded, RecordedFile, event_of

FOR_OPERATORS = gettext_noop("A command changed it. Only an operator sees what was recorded of that.")
_IN_PART = gettext_noop("The log records some of its changes only in part.")
_INCLUDES_OTHERS = gettext_noop("This includes what was changed by hand or by a command between the calls.")
_LONGEST_COMMAND = 200


@dataclass
class FileDiff:
    path: str
    relative: str | None  # None outside the workspace
    is_created: bool = False
    blocks: list[DiffBlock] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_masked: bool = False
    is_deleted: bool = False
    commands: list[str] = field(default_factory=list)  # that made recorded changes to it

    @property
    def name(self) -> str:
        return self.relative or self.path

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
        self._names, self._home = Names(session), session.home
        self.sees_recordings = actor.is_operator

    def of_file(self, recorded: Recorded, file: RecordedFile) -> FileDiff:
        changes = [change for change in file.changes if not file.is_tried_again(event_of(change))]
        steps = [change for change in changes if isinstance(change, Step)]
        diff = self._of_steps(file, changes, steps) if steps and self.sees_recordings else None
        if not diff:
            diff = self._of_log(file)
            if not file.is_all_in_log and self.sees_recordings:
                diff.notes.append(gettext("What commands did to it is not in this diff."))
            elif not file.is_all_in_log:
                diff.notes.append(gettext(FOR_OPERATORS))
        diff.is_created, diff.is_deleted = file.status == "created", file.is_deleted
        diff.commands = [self.command(command) for command in recorded.commands_behind(file)]
        return diff

    def between(
        self, path: str, old: RecordingEntry | None, new: RecordingEntry | None, contents: Contents
    ) -> FileDiff:
        """Raises Erased."""
        is_same_content = old and new and old.digest == new.digest
        old_text, new_text = ("", "") if is_same_content else (contents.text_of(old), contents.text_of(new))
        unkept = next((entry for entry in (old, new) if entry and entry.kind == "unkept"), None)
        is_text = old_text is not None and new_text is not None and not unkept
        diff = self._diff(path, Net([NetPiece(old_text or "", new_text or "", line=1)] if is_text else []))
        if not is_text or not is_plain_change(old, new):
            sides = {"old": self._described(old), "new": self._described(new)}
            diff.notes.append(gettext("Before: %(old)s. After: %(new)s.") % sides)
        if unkept and unkept.why:
            diff.notes.append(str(UNKEPT[unkept.why]))
        return diff

    def without_lines(self, path: str) -> FileDiff:
        return self._diff(path, Net())

    def command(self, command: ShellCommand) -> str:
        return one_line(self.mask(command.text))[:_LONGEST_COMMAND]

    def _described(self, entry: RecordingEntry | None) -> str:
        if entry is None:
            return gettext("nothing")
        facts = {"mode": f"{entry.mode:o}", "size": size(entry.size), "target": self.mask(entry.target)}
        wordings = {
            "file": gettext("a file of %(size)s, mode %(mode)s"),
            "folder": gettext("a folder, mode %(mode)s"),
            "link": gettext("a link to %(target)s"),
            "unkept": gettext("not recorded"),
        }
        return wordings[entry.kind] % facts

    def _of_steps(self, file: RecordedFile, changes: list[Step | Link], steps: list[Step]) -> FileDiff | None:
        """None where the log tells more."""
        if changes[-1] is not steps[-1]:
            return None
        contents, after, notes = Contents(self._home), steps[-1].after, []
        try:
            before = steps[0].before if any(step.unkept for step in steps) else take_back(changes, after, contents)
        except NotReversible:
            before, notes = steps[0].before, [gettext(_INCLUDES_OTHERS if changes[0] is steps[0] else _IN_PART)]
        try:
            diff = self.between(file.path, before, after, contents)
        except Erased as refusal:
            if file.is_all_in_log:
                return None
            diff, notes = self.without_lines(file.path), [refusal.sentence(gettext)]
        diff.notes += notes
        return diff

    def _of_log(self, file: RecordedFile) -> FileDiff:
        links = [link for link in file.links if not file.is_tried_again(link.edit)]
        net = net_change(links) if links else Net()
        diff = self._diff(file.path, net)
        if net.has_gaps:
            diff.notes.append(gettext(_IN_PART))
        if net.includes_others:
            diff.notes.append(gettext(_INCLUDES_OTHERS))
        return diff

    def masked_lines(self, old: str, new: str) -> set[str]:
        """The lines of two texts that this reader may not see as they are."""
        [masked] = self._masked([NetPiece(old, new)])
        return set(f"{old}\n{new}".split("\n")) - set(f"{masked.old}\n{masked.new}".split("\n"))

    def mask(self, text: str) -> str:
        return storable(self._secrets.mask(text) if self._secrets else text)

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


def is_plain_change(old: RecordingEntry | None, new: RecordingEntry | None) -> bool:
    """Whether the lines say all that there is to say."""
    present = [entry for entry in (old, new) if entry]
    return all(entry.kind == "file" for entry in present) and len({entry.mode for entry in present}) <= 1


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


def _moved(line: DiffLine, old_offset: int, new_offset: int) -> DiffLine:
    if not old_offset and not new_offset:
        return line
    old, new = line.old_number, line.new_number
    return DiffLine(line.sign, line.text, old and old + old_offset, new and new + new_offset)
