import hashlib
import io
import json
import shutil
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.dsh.home.tolerance import Survey
from sessions_app.lib.refusals import ProtectedPath, Refusal, TooLarge, Unsupported
from tests.support.fuzzing import memory_cap
from tests.support.mirror import sync
from tests.support.samples import digests
from trash_app.backup.imports import import_backup
from trash_app.trash.plans.plan import YES

LOG = "sessions/--work--/a/session.v4.jsonl.zstd"
LOG_BYTES = b"".join(Log("a", "/work").frames)
PLAIN_BYTES = b"".join(Log("a", "/work").lines)


def manifest_for(files):
    listed = [
        {"path": path, "size": len(data), "sha256": hashlib.sha256(data).hexdigest(), "modifiedAt": 0}
        for path, data in files.items()
    ]
    sessions = [{"sessionId": name} for name in ("a", "b")]
    return {"format": "dshadmin-backup", "version": 1, "createdAt": 0, "sessions": sessions, "files": listed}


def zipped(files, manifest=None, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for path, data in (files | {"manifest.json": json.dumps(manifest or manifest_for(files))}).items():
            archive.writestr(zipfile.ZipInfo(path), data, method)
    return file


@pytest.fixture
def take(home, admin):
    return lambda file: import_backup(admin, home, file, YES)


@pytest.fixture
def refusal(home, admin):
    """The refusal that a confirmed import gives, having checked that it wrote nothing."""

    sync()

    def attempt(file):
        before = sorted(home.root.parent.rglob("*"))
        with pytest.raises(Refusal) as caught:
            import_backup(admin, home, file, YES)
        assert sorted(home.root.parent.rglob("*")) == before
        assert caught.value.code != "confirm-mismatch"
        return caught.value

    return attempt


def test_a_backup_that_was_unpacked_and_zipped_again_still_imports(backup, take, tmp_path):
    zipfile.ZipFile(io.BytesIO(backup)).extractall(tmp_path / "unpacked")
    manifest = tmp_path / "unpacked" / "manifest.json"
    manifest.write_text(manifest.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    with open(shutil.make_archive(tmp_path / "again", "zip", tmp_path / "unpacked"), "rb") as file:
        assert len(take(file).arrivals) == 2


@pytest.mark.parametrize(
    "path",
    [
        "../escaped",
        "sessions/../a/session.v4.jsonl.zstd",
        "sessions/--work--/../session.v4.jsonl.zstd",
        "sessions/--work--/a/..\\..\\..\\..\\escaped",
        "sessions/--work--/stray.jsonl",
        "sessions/.trash/a/session.v4.jsonl.zstd",
        "sessions/--work--/a/session.lock",
        "storages/workspace.json",
        "profiles/web/patch.yml",
        f"attachments/v1/objects/00/{'0' * 64}",
        f"attachments/v1/files/e3/{hashlib.sha256().hexdigest()}/..",
        f"attachments/v1/files/e3/{hashlib.sha256().hexdigest()}/C:escaped",
    ],
)
def test_a_path_that_is_not_a_sessions_own_is_refused(refusal, path):
    assert isinstance(refusal(zipped({LOG: LOG_BYTES, path: b""})), ProtectedPath)


@pytest.mark.parametrize(
    "files",
    [
        {LOG.replace("/a/", "/b/"): LOG_BYTES},
        {LOG.replace("work", "play"): LOG_BYTES},
        {LOG.replace("v4", "v3"): LOG_BYTES},
        {LOG: Log("a", "/work", type="other", version=3).frames[0]},
        {LOG: Log("a", "/work", approvalPolicy="never").frames[0]},
        {LOG: LOG_BYTES, LOG.removesuffix(".zstd"): PLAIN_BYTES},
        {LOG: LOG_BYTES, LOG.replace("work", "play"): b""},
    ],
)
def test_a_layout_that_would_stop_dsh_is_refused(refusal, files):
    assert "stop DSH" in str(refusal(zipped(files)))


def test_uncompressed_logs_only_go_where_dsh_writes_such_logs(home, project, refusal, take):
    plain = {LOG.removesuffix(".zstd"): PLAIN_BYTES}
    assert isinstance(refusal(zipped(plain)), Unsupported)
    Log("other", project).save(home, "session.v4.jsonl")
    assert isinstance(refusal(zipped({LOG: LOG_BYTES})), Unsupported)
    assert len(take(zipped(plain)).arrivals) == 1


def test_one_wrong_hash_stops_the_whole_import(refusal):
    files = {LOG: LOG_BYTES, "storages/session_projcache/sessions/a.json": b"{}"}
    edited = files | {"storages/session_projcache/sessions/a.json": b"[]"}
    assert "a.json does not match" in str(refusal(zipped(edited, manifest_for(files))))
    assert "does not match" in str(refusal(zipped({LOG: LOG_BYTES}, manifest_for(files))))
    assert "not in its manifest" in str(refusal(zipped(files, manifest_for({LOG: LOG_BYTES}))))


def test_sizes_past_the_limits_and_newer_versions_are_refused(refusal):
    huge = manifest_for({LOG: LOG_BYTES})
    huge["files"][0]["size"] = 65 * 2**30
    assert isinstance(refusal(zipped({LOG: LOG_BYTES}, huge)), TooLarge)
    assert isinstance(refusal(zipped({LOG: bytes(2**22)}, method=zipfile.ZIP_DEFLATED)), TooLarge)
    assert isinstance(refusal(zipped({}, {"format": "dshadmin-backup", "version": 2})), Unsupported)
    assert "not a sound" in str(refusal(io.BytesIO(b"not a zip")))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
STEPS = st.sampled_from(["..", ".", "", "sessions", "--work--", "a", "b", "A", "session.jsonl", "session.jsonl.zstd"])


@st.composite
def spoiled(draw, sound):
    """A sound backup with other bytes, another value in its manifest, or a file moved to another path."""
    with zipfile.ZipFile(io.BytesIO(sound)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("manifest.json"))
    match draw(st.sampled_from(["bytes", "value", "path"])):
        case "bytes":
            data = bytearray(zipped(files, manifest, draw(st.sampled_from([0, zipfile.ZIP_DEFLATED]))).getvalue())
            # Most of a ZIP's structure is at its end.
            for back, value in draw(st.lists(st.tuples(st.integers(1, 700) | st.integers(1, len(data)), st.binary()))):
                start = max(0, len(data) - back)
                data[start : start + len(value)] = value
            return io.BytesIO(data)
        case "value":
            owner = draw(st.sampled_from([manifest, *manifest["sessions"], *manifest["files"]]))
            owner[draw(st.sampled_from(list(owner)))] = draw(st.text() | st.lists(st.text()) | JSON)
        case "path":
            file = draw(st.sampled_from(manifest["files"]))
            steps, at = file["path"].split("/"), draw(st.integers(0, 3))
            steps[at : at + draw(st.integers(0, 1))] = draw(st.lists(STEPS, max_size=2))
            files["/".join(steps)] = files.pop(file["path"])
            file["path"] = "/".join(steps)
    return zipped(files, manifest)


def test_whatever_is_done_to_a_backup_it_is_refused_or_leaves_a_home_that_dsh_starts_in(home, backup, take):
    with zipfile.ZipFile(io.BytesIO(backup)) as archive:
        genuine = {hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()}
    outside = set(home.root.parent.iterdir())

    @settings(max_examples=300)
    @given(spoiled(backup))
    def check(file):
        shutil.rmtree(home.root)
        home.root.mkdir()
        plan = None
        with suppress(Refusal), memory_cap():
            plan = take(file)
        assert plan or not any(home.root.iterdir())
        assert set(home.root.parent.iterdir()) == outside
        assert Survey(home.sessions).hazards == []
        assert {digest for path, digest in digests(home.root).items() if not path.startswith("trash")} <= genuine

    check()


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_file_or_a_session_that_is_there_twice_is_refused(refusal):
    file, listing = zipped({LOG: LOG_BYTES}), manifest_for({LOG: LOG_BYTES})
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(LOG, LOG_BYTES)
    assert "two files of one name" in str(refusal(file))
    listing["sessions"].append({"sessionId": "a"})
    assert "there twice" in str(refusal(zipped({LOG: LOG_BYTES}, listing)))


def test_a_method_whose_output_has_no_bound_is_refused(refusal):
    assert "other than deflate" in str(refusal(zipped({LOG: LOG_BYTES}, method=zipfile.ZIP_BZIP2)))


@pytest.mark.parametrize("limit", ["archive.MAX_MANIFEST_BYTES", "manifest.MAX_FILES"])
def test_too_long_a_list_of_files_is_refused(refusal, monkeypatch, limit):
    monkeypatch.setattr(f"trash_app.backup.{limit}", 0)
    assert isinstance(refusal(zipped({LOG: LOG_BYTES})), TooLarge)


def test_an_import_that_would_fill_the_disk_is_refused(refusal, monkeypatch, tmp_path):
    full = shutil.disk_usage(tmp_path)._replace(free=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    assert "the disk has only" in str(refusal(zipped({LOG: LOG_BYTES})))
