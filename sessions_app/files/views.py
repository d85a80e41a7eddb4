from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import session_at
from sessions_app.interface.pages import session_page
from sessions_app.lib.forms import Count, InputForm

from .entries import Node, build_tree, descend
from .listing import FOLDER_PAGE, Listing, folder_contents
from .reveal import reveal_listed

# A tree of more entries than this starts folded, and each folder loads when it is opened.
_MOST_UNFOLDED = 100


class PlaceForm(InputForm):
    """A place in a session's files. A name can start or end with a space."""

    path = forms.CharField(strip=False)
    folder = forms.CharField(strip=False)
    branch = forms.CharField(strip=False)
    offset = Count()


def _rows(nodes: list[Node], offset: int, total: int, **context: Any) -> dict[str, Any]:
    shown = offset + len(nodes)
    return {"nodes": nodes, "next_offset": shown, "remaining": max(0, total - shown), **context}


def _branch(listing: Listing, branch: str, offset: int) -> dict[str, Any]:
    """One page of a folder's rows. The branch `..` stands for everything outside the workspace."""
    root = build_tree(listing.entries)
    if branch == "..":
        nodes = [Node(entry.display_name or entry.path, (), entry) for entry in listing.entries if not entry.relative]
    else:
        nodes = node.ordered if (node := descend(root, branch)) else []
    unfolded = root.count <= _MOST_UNFOLDED
    page = nodes if unfolded and branch != ".." else nodes[offset : offset + FOLDER_PAGE]
    return _rows(page, offset, len(nodes), unfolded=unfolded, name="branch", value=branch)


@require_GET
def files(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    listing = Listing(session)
    return session_page(
        request,
        session,
        "files",
        "files/page.html",
        listing=listing,
        inside=_branch(listing, "", 0),
        outside=_branch(listing, "..", 0),
        deletable=[entry for entry in listing.entries if entry.deletable and entry.kind == "file"],
    )


@require_GET
def rows(request: HttpRequest, key: str) -> HttpResponse:
    """More rows: a branch of the tree, or everything that is in a named folder on the disk."""
    session, place = session_at(key), PlaceForm(request.GET).checked()
    offset = place["offset"]
    if folder := place["folder"]:
        entries, total = folder_contents(session, folder, offset)
        nodes = [Node(entry.name, entry.relative or (), entry) for entry in entries]
        found = _rows(nodes, offset, total, name="folder", value=folder)
    else:
        found = _branch(Listing(session), place["branch"], offset)
    return render(request, "files/more.html", {"session": session, "rows": found})


@require_POST
def reveal(request: HttpRequest, key: str) -> HttpResponse:
    reveal_listed(actor_of(request), session_at(key), PlaceForm(request.GET).checked()["path"])
    return HttpResponse(status=204)
