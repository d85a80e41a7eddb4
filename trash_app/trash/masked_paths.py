"""A path or title that holds a credential is as masked in the trash and the audit as it is in its session.

Only what is shown is masked. Restoring and purging go by the audit file itself.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import chain

from django.db.models.expressions import RawSQL

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.secrets.documents import KnownValueMask
from sessions_app.lib.masking import Secrets, prepared
from sessions_app.mirror import kin
from sessions_app.mirror.family_secrets import Families
from sessions_app.mirror.mask import secrets_for
from sessions_app.mirror.remembered import recall, remember, remembered
from sessions_app.models import MaskedValue, MirrorState, Session
from trash_app.models import AuditRow, TrashEntry

Row = TrashEntry | AuditRow
Known = dict[str, dict[str, str]]  # by session id, the kind of each value
_PATH_COLUMNS = ("name", "source", "destination", "tree")


def mask_new_rows(rows: Sequence[Row]) -> None:
    """Call it in the transaction that stored them."""
    has_learnt = _learn(_family_values({row.session_id for row in rows}))
    _mask(_rows() if has_learnt else rows)


def mask_late_findings() -> None:
    """A session may give a value away only after a file or a relative with that name has gone to the trash."""
    if not AuditRow.objects.exists():
        return
    changed = Session.with_trashed.filter(session_id__in=RawSQL(kin.changed_ids(), []), secrets__isnull=False)
    known = _family_values(changed.values_list("session_id", flat=True))
    _mask_titles(known)
    if _learn(known):
        _mask(_rows())


def masked_sentences(sentences: list[str]) -> list[str]:
    """For what is said about entries, which may name their real paths."""
    shown = recall(_values(), prepared("\n".join(sentences))) if any(sentences) else {}
    return list(map(KnownValueMask(Secrets(shown)).text, sentences)) if shown else sentences


def _values() -> list[MaskedValue]:
    """Those of every session, since a line about many entries names none."""
    return list(chain.from_iterable(remembered(MaskedValue.AUDIT).values()))


def _rows(**conditions: object) -> Iterable[Row]:
    files = TrashEntry.objects.exclude(kind="session")
    return chain(files.filter(**conditions), AuditRow.objects.filter(**conditions))


def _family_values(session_ids: Iterable[str]) -> Known:
    """For these sessions and their relatives: a roll-back is filed under the root, also for a subagent's files."""
    families = Families(pks := kin.of_session(*session_ids))
    relatives = kin.rows_of(pks, ["session_id"]) if families.values else ()
    return {name: values for (name,) in relatives if (values := families.values.get(families.head(name)))}


def _mask_titles(known: Known) -> None:
    entries = TrashEntry.objects.filter(session_id__in=any_of(known))
    for pk, session_id, title, cwd in list(entries.values_list("pk", "session_id", "session_title", "workspace")):
        if (masked := secrets_for(known[session_id], cwd).mask(title, cut_short=True)) != title:
            entries.filter(pk=pk).update(session_title=masked)
            MirrorState.record(scrub_due=True)


def _learn(known: Known) -> bool:
    """The audit file outlasts a session, so those of its values that their rows show are remembered."""
    folders = dict(Session.with_trashed.filter(session_id__in=any_of(known)).values_list("session_id", "cwd"))
    secrets: dict[str, Secrets] = {}
    has_learnt = False
    for row in _rows(session_id__in=any_of(known)) if known else ():
        if row.session_id not in secrets:
            secrets[row.session_id] = secrets_for(known[row.session_id], folders.get(row.session_id, ""))
        if shown := secrets[row.session_id].present_in(_text_of(row)):
            remember(row.session_id, shown, MaskedValue.AUDIT)
            has_learnt = True
    return has_learnt


def _mask(rows: Iterable[Row]) -> None:
    values = _values()
    for row in rows if values else ():
        if not (shown := recall(values, _text_of(row))):
            continue
        mask = KnownValueMask(Secrets(shown))
        if isinstance(row, AuditRow):
            AuditRow.objects.filter(home_key=row.home_key, number=row.number).update(
                details=json.dumps(mask.rewrite(row.fields), ensure_ascii=False)
            )
        elif row.kind != "session":
            TrashEntry.objects.filter(pk=row.pk).update(**mask.rewrite(_paths_of(row)))


def _paths_of(entry: TrashEntry) -> dict[str, object]:
    return {column: getattr(entry, column) for column in _PATH_COLUMNS}


def _text_of(row: Row) -> bytes:
    return prepared(row.details if isinstance(row, AuditRow) else json.dumps(_paths_of(row), ensure_ascii=False))
