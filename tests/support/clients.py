"""Clients of the API and the pages."""

import json
from pathlib import Path

from django.test import Client

from dshadmin.accounts import actions as accounts
from sessions_app.access import ROLES_BY_NAME, local_actor
from sessions_app.interface.api import API_PATH

ROOT = Path(__file__).resolve().parents[2]


def account(role):
    return accounts.ensure_account(local_actor(), f"test-{role}", ROLES_BY_NAME[role])


def logged_in(role):
    client = Client()
    client.force_login(account(role))
    return client


class Api:
    """`get` and `post` return the body of a success; `refused` returns the code of a failure."""

    def __init__(self, role):
        self.token = accounts.issue_token(account(role))
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"}, enforce_csrf_checks=True)

    def as_role(self, role):
        return Api(role)

    def send(self, method, route, **fields):
        url = API_PATH + route.lstrip("/")
        if method == "GET":
            return self.client.get(url, fields)
        return self.client.generic(method, url, json.dumps(fields), "application/json")

    def get(self, route, **fields):
        return self._body(self.send("GET", route, **fields), success=True)

    def post(self, route, **fields):
        return self._body(self.send("POST", route, **fields), success=True)

    def refused(self, method, route, **fields):
        return self._body(self.send(method, route, **fields), success=False)["code"]

    @staticmethod
    def _body(response, success):
        assert response.status_code in ((200,) if success else (400, 403)), response.getvalue()[:1000]
        return json.loads(response.getvalue())
