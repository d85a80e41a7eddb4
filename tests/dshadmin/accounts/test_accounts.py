import os
import stat
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client

from dshadmin.accounts import actions as accounts
from dshadmin.accounts import throttle
from dshadmin.models import ApiToken
from sessions_app.access import Actor, Role, role_of
from sessions_app.interface.api import API_PATH
from sessions_app.lib.refusals import Refusal
from tests.support.clients import account, logged_in


def status_with(token):
    return Client().get(API_PATH + "sessions", headers={"Authorization": f"Bearer {token}"}).status_code


def test_an_invitation_works_once(run):
    link = run("invite", "小林", "--role", "operator").stdout.strip()
    first = Client()
    assert first.get(link, follow=True).status_code == 200
    assert Client().get(link).status_code == 403
    assert role_of(User.objects.get(username="小林")) is Role.OPERATOR
    assert all(name.startswith("dshadmin_") for name in first.cookies)


def test_another_persons_invitation_is_used_only_after_asking(home):
    link, client = accounts.login_link(account("viewer"), ""), Client(enforce_csrf_checks=True)
    client.force_login(admin := account("admin"))
    question = client.get(link)
    assert "Log in as test-viewer?" in question.text
    assert client.post(link).status_code == 403
    assert client.session["_auth_user_id"] == str(admin.pk)
    assert client.post(link, {"csrfmiddlewaretoken": question.context["csrf_token"]}).status_code == 302
    assert client.session["_auth_user_id"] == str(account("viewer").pk)
    assert Client().get(link).status_code == 403
    assert client.get(accounts.login_link(account("viewer"), "")).status_code == 302


def test_wrong_passwords_still_count_in_a_new_process(run):
    for _ in range(throttle.MOST_ATTEMPTS):
        Client().post("/admin/login/", {"username": "Mei", "password": "wrong"})
    attempt = "from dshadmin.accounts.throttle import count_attempt; count_attempt('mei')"
    finished = run.start("shell", "-c", attempt)
    assert "Too many wrong passwords" in finished.communicate(timeout=120)[1]


def test_an_invitation_expires(home, monkeypatch):
    link = accounts.login_link(account("viewer"), "")
    later = time.time() + timedelta(hours=25).total_seconds()
    monkeypatch.setattr(time, "time", lambda: later)
    assert Client().get(link).status_code == 403


def test_a_token_is_stored_hashed_and_can_be_revoked(run, pages, settings):
    token = run("token", "robot").stdout.strip()
    assert (status_with(token), role_of(User.objects.get(username="robot"))) == (200, Role.VIEWER)
    assert not any(token.encode() in file.read_bytes() for file in settings.DATA_DIR.glob("*.sqlite3*"))
    revoke = f"/admin/dshadmin/apitoken/{ApiToken.objects.get().pk}/revoke/"
    assert (logged_in("operator").post(revoke).status_code, status_with(token)) == (403, 200)
    pages.post(revoke)
    assert status_with(token) == 401


def test_a_second_token_leaves_the_role_alone(run):
    run("token", "Robot", "--role", "admin")
    run("token", "robot")
    assert role_of(User.objects.get()) is Role.ADMIN


def test_turning_an_account_off_ends_its_logins_and_tokens(api, pages):
    viewer, token = logged_in("viewer"), api.as_role("viewer").token
    pages.post(f"/admin/auth/user/{account('viewer').pk}/role/", {"role": ""})
    assert (viewer.get("/admin/").status_code, status_with(token)) == (302, 401)
    assert pages.post(f"/admin/auth/user/{account('admin').pk}/role/", {"role": "viewer"}).status_code == 400


def test_a_password_is_optional_and_then_logs_in(home):
    secret = "tide tables 1953"
    logged_in("viewer").post("/admin/settings/password/", {"new_password1": secret, "new_password2": secret})
    response = Client().post("/admin/login/", {"username": "test-viewer", "password": secret}, follow=True)
    assert response.wsgi_request.user.username == "test-viewer"


def test_plain_django_commands_work_on_a_new_data_folder(run, tmp_path):
    fresh = {"DSHADMIN_DATA_DIR": str(tmp_path / "fresh")}
    run("migrate", **fresh)
    run("createsuperuser", "--noinput", "--username", "root", "--email", "root@example.com", **fresh)
    run("sync", **fresh)
    run("makemigrations", "--check", "--dry-run", **fresh)
    assert "no issues" in run("check", **fresh).stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_the_data_folder_is_private(run, tmp_path):
    folder = tmp_path / "fresh"
    run("sync", DSHADMIN_DATA_DIR=str(folder))
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "secret-key", folder / "dshadmin.sqlite3")]
    assert modes == [0o700, 0o600, 0o600]


@pytest.mark.parametrize("command", ["invite", "token"])
def test_a_command_changes_a_role_aloud_but_never_the_last_admins(run, admin, command):
    ada = accounts.ensure_account(admin, "Ada", Role.ADMIN)
    refused = run(command, "ADA", "--role", "viewer", status=1)
    assert ("Ada is the only admin" in refused.stderr, refused.stdout, role_of(ada)) == (True, "", Role.ADMIN)
    account("admin")
    assert "changed from admin to viewer" in run(command, "ada", "--role", "viewer").stderr
    assert role_of(ada) is Role.VIEWER


@pytest.mark.parametrize("role", [None, Role.OPERATOR])
def test_two_admins_cannot_remove_each_other(home, admin, role):
    ada, bo = accounts.ensure_account(admin, "ada", Role.ADMIN), User.objects.create_superuser("bo")
    token = accounts.issue_token(bo)
    accounts.change_access(Actor("bo", Role.ADMIN), ada, role)
    with pytest.raises(Refusal, match="bo is the only admin"):
        accounts.change_access(admin, bo, role)  # a request that was admitted before the first change
    assert status_with(token) == 200


def test_a_misspelt_role_turns_nobody_off(pages):
    assert pages.post(f"/admin/auth/user/{account('viewer').pk}/role/", {"role": "admn"}).status_code == 400
    assert role_of(User.objects.get(username="test-viewer")) is Role.VIEWER


def test_an_owner_who_was_off_comes_back_without_the_old_tokens(home, admin):
    token = accounts.issue_token(accounts.ensure_account(admin, "Owner"))
    User.objects.update(is_active=False)
    assert (role_of(accounts.owner_account(admin)), User.objects.count(), status_with(token)) == (Role.ADMIN, 1, 401)


def test_guessing_the_old_password_is_stopped_for_a_while(home, admin, settings, monkeypatch):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # quick
    user, client = accounts.ensure_account(admin, "guessed"), Client()
    user.set_password("old")
    user.save()
    client.force_login(user)

    def change(old):
        new = dict.fromkeys(["new_password1", "new_password2"], "tide tables 1953")
        return client.post("/admin/settings/password/", {"old_password": old, **new})

    assert not any("Too many" in change("wrong").text for _ in range(throttle.MOST_ATTEMPTS))
    assert "Too many" in change("old").text
    later = time.time() + throttle.PERIOD_MINUTES * 60 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert change("old").status_code == 302
