"""What all API routes share: the path, the shape of failures, and camelCase bodies."""

from typing import Annotated, Any

from django.http import JsonResponse
from ninja import Router
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_named

API_PATH = "/api/dsh-session-monitor/"

Offset = Annotated[int, Field(ge=0, le=2**31)]


class Failure(TypedDict):
    error: str
    code: str


def failure(sentence: str, code: str, status: int = 400) -> JsonResponse:
    return JsonResponse({"error": sentence, "code": code}, status=status, json_dumps_params={"ensure_ascii": False})


class Fields(BaseModel):
    """A request's body or query. Fields are snake_case here and camelCase on the wire."""

    model_config = ConfigDict(alias_generator=to_camel)


class HomeRef(Fields):
    home: str | None = Field(
        default=None, description="A home's name. By default, where what is named is, or the first"
    )

    @property
    def chosen_home(self) -> Home:
        return home_named(self.home)


class SessionRef(Fields):
    session_id: str


class ContractRouter(Router):
    """Declares the failures that any route can give, so that the schema is complete."""

    def add_api_operation(self, path: str, methods: list[str], view_func: Any, **options: Any) -> None:
        failures = [400, 401, 403] + ([413, 415] if "POST" in methods else [])
        options["response"] = {200: options["response"]} | dict.fromkeys(failures, Failure)
        super().add_api_operation(path, methods, view_func, **options)
