"""Turning it on: from a folder or a hub, in a command or beside a server."""

import json
import os
import shutil
import socket

import psutil
import pytest

from dshadmin.demo.log import Log
from sessions_app.meaning import work
from sessions_app.meaning.controls import meaning_status
from sessions_app.meaning.model.shelf import DEFAULT_MODEL
from sessions_app.meaning.work import shelf
from tests.support.embedding import hub, socks_proxy
from tests.support.mirror import found_in
from tests.support.server import call, serving
from tests.support.waiting import eventually

POOLING = "1_Pooling/config.json"


@pytest.fixture
def mirror(tiny_model):
    with hub(tiny_model.parents[1]) as server:
        yield server


def test_the_command_says_what_it_fetches_and_asks_the_hub_for_nothing_else(logs, run, mirror, settings, tmp_path):
    private = {"HF_TOKEN": "hf_mine", "HF_HOME": str(tmp_path / "hf")}
    done = run("index", "meaning", "--model", "tests/tiny", "--hub", mirror.url, **private)
    assert f"tests/tiny is fetched from {mirror.url}" in done.stderr
    status = json.loads(done.stdout)
    assert (status["state"], status["model"], status["embeddedSessions"]) == ("ready", "tests/tiny", 3)
    assert all(path.startswith("/tests/tiny/resolve/") for path, _ in mirror.requests)
    assert "hf_mine" not in str(mirror.requests)
    assert [path.name for path in shelf().root.iterdir()] == ["model"]

    mirror.requests.clear()
    run("index", "meaning", HF_ENDPOINT=mirror.url)
    assert not mirror.requests
    assert json.loads(run.apart("index", "meaning", "--off").stdout)["state"] == "off"
    assert not any(shelf().root.iterdir())


def test_a_failed_fetch_names_its_cause_and_harms_nothing(embedded, run, api, mirror):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        refused = run.apart("index", "meaning", "--model", "tests/tiny", "--hub", address, status=1).stderr
    assert f"could not be fetched from {address}" in refused and "refused" in refused

    missing = run("index", "meaning", "--model", "tests/none", status=1, HF_ENDPOINT=mirror.url).stderr
    assert "HTTP 404" in missing.splitlines()[-1]
    status = api.get("index/meaning")
    assert status["state"] == "ready" and "HTTP 404" in status["fetch"]["error"]
    assert found_in(api, "webhook") == ["billing"]


def test_turning_it_off_calls_off_a_fetch_under_way(logs, api, mirror):
    api.post("index/meaning", enabled=True, model="tests/tiny", hub=mirror.url)
    work.do_what_is_due(on_progress=lambda: api.post("index/meaning", enabled=False))
    assert (meaning_status()["state"], meaning_status()["fetch"]) == ("off", None)
    assert mirror.requests and not any("safetensors" in path for path, _ in mirror.requests)
    assert not any(shelf().root.iterdir())


@pytest.mark.parametrize("file", ["config.json", "1_Pooling/config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("fault", ["missing", "garbled"])
def test_a_folder_with_a_bad_file_is_refused(logs, api, tiny_model, tmp_path, file, fault):
    folder = shutil.copytree(tiny_model, tmp_path / "模型")
    (folder / file).unlink() if fault == "missing" else (folder / file).write_text("<html>Sign in</html>")
    api.post("index/meaning", enabled=True, model=f'"{folder}"')
    work.do_what_is_due()
    status = api.get("index/meaning")
    assert status["state"] == "off" and "cannot be used" in status["fetch"]["error"]


def asked_for(api, **request):
    """The fetch's error, or None."""
    api.post("index/meaning", enabled=True, **request)
    work.do_what_is_due()
    return (meaning_status()["fetch"] or {}).get("error")


def test_the_default_model_is_one_revision_and_other_files_are_refused(logs, api, tiny_model, tmp_path):
    shutil.copytree(tiny_model, tmp_path / DEFAULT_MODEL)
    with hub(tmp_path) as impostor:
        assert "its SHA-256 differs" in asked_for(api, hub=impostor.url)
    assert {len(path.split("/")[4]) for path, _ in impostor.requests} == {40}
    assert meaning_status()["state"] == "off" and not any(shelf().root.iterdir())


def test_another_models_weights_must_be_those_that_the_hub_states(logs, api, mirror):
    mirror.etags["model.safetensors"] = "0" * 64
    error = asked_for(api, model="tests/tiny", hub=mirror.url)
    assert error.startswith("model.safetensors from") and "its SHA-256 differs" in error


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_fetch_goes_through_a_socks_proxy(logs, api, mirror, monkeypatch, scheme):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    with socks_proxy(mirror.server_address) as proxy:
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        assert asked_for(api, model="tests/tiny", hub=mirror.url) is None
    assert proxy.connections and meaning_status()["state"] == "ready"


@pytest.fixture
def silent_hub():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_silent_hub_does_not_hold_up_a_retry(logs, api, mirror, silent_hub):
    def try_the_mirror():
        if (meaning_status()["fetch"] or {}).get("hub") == silent_hub:
            api.post("index/meaning", enabled=True, model="tests/tiny", hub=mirror.url)

    api.post("index/meaning", enabled=True, model="tests/tiny", hub=silent_hub)
    work.do_what_is_due(try_the_mirror)
    assert meaning_status()["state"] == "ready"


def test_a_silent_hub_is_given_up(logs, api, tiny_model, silent_hub, monkeypatch):
    monkeypatch.delenv("HF_HUB_DOWNLOAD_TIMEOUT", raising=False)
    monkeypatch.setattr("sessions_app.meaning.model.hub._SILENT_SECONDS", 1)
    assert f"{silent_hub} sent nothing for 1 seconds" in asked_for(api, model="tests/tiny", hub=silent_hub)


def with_file(tiny_model, folder, file, settings):
    (shutil.copytree(tiny_model, folder) / file).write_text(json.dumps(settings))
    return str(folder)


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        (POOLING, {"pooling_mode": "lasttoken"}, "lasttoken"),
        (POOLING, {"pooling_mode": ["cls", "mean"]}, "cls + mean"),
        (POOLING, {"pooling_mode_mean_tokens": False, "pooling_mode_max_tokens": True}, "max_tokens"),
        (POOLING, {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}, "mean_tokens + cls_token"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}], "2_Dense"),
        ("config_sentence_transformers.json", {"prompts": {"q": "query: "}, "default_prompt_name": "q"}, "prefix"),
    ],
)
def test_a_step_that_cannot_be_run_is_refused_by_name(logs, api, tiny_model, tmp_path, file, content, named):
    assert named in asked_for(api, model=with_file(tiny_model, tmp_path / "m", file, content))
    assert meaning_status()["state"] == "off"


@pytest.mark.parametrize("pooling", [{"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}])
def test_first_token_pooling_is_followed_and_embeds_everything_again(embedded, api, tiny_model, tmp_path, pooling):
    before = shelf().card()
    assert asked_for(api, model=with_file(tiny_model, tmp_path / "m", POOLING, pooling)) is None
    after = shelf().card()
    assert (before.pools_first_token, after.pools_first_token) == (False, True) and after.stamp != before.stamp


def test_a_bad_name_or_hub_is_refused_at_once(logs, api, pages, tiny_model):
    for name in ("../elsewhere", "no such folder", "a/b/c", "a\0b"):
        assert api.refused("POST", "index/meaning", enabled=True, model=name) == "not-found"
    assert api.refused("POST", "index/meaning", enabled=True, hub="file:///etc") == "bad-request"
    page = pages.post("/admin/settings/meaning/", {"enabled": "1", "model": "<b>typed</b>"}).text
    assert "is neither a folder nor" in page and 'value="&lt;b&gt;typed&lt;/b&gt;"' in page
    assert not work.is_due()


def test_without_the_extra_it_says_how_to_get_it(logs, api, pages, monkeypatch):
    monkeypatch.setattr("sessions_app.meaning.model.shelf.find_spec", lambda name: None)
    assert api.refused("POST", "index/meaning", enabled=True) == "unsupported"
    assert ".[meaning]" in pages.get("/admin/settings/index/").text


def test_other_commands_load_none_of_its_libraries(embedded, run):
    imported = run("search", "webhook", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "msgspec" in imported and "numpy" not in imported and "ctranslate2" not in imported


@pytest.mark.slow
def test_a_server_embeds_in_a_process_that_gives_way_comes_back_and_ends_with_it(
    home, project, logs, run, api, tiny_model
):
    def embedder():
        children = psutil.Process(server.process.pid).children(recursive=True)
        return next((child for child in children if child.nice() != psutil.Process().nice()), None)

    def has_embedded(count):
        return (meaning_status()["state"], meaning_status()["embeddedSessions"]) == ("ready", count)

    with serving(run) as server:
        call(server.origin, api.token, "index/meaning", {"enabled": True, "model": str(tiny_model)})
        eventually(lambda: has_embedded(3), 60)
        embedder().kill()
        Log("weather", project).prompt("Rain?").reply("Drizzle.").save(home)
        eventually(lambda: has_embedded(4), 60)
        second = embedder()
        server.process.kill()
        eventually(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)
