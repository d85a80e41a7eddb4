"""Arrange a listing as the folding tree that the page shows."""

from dataclasses import dataclass, field

from .entries import FileEntry, Reason


@dataclass
class Node:
    name: str
    relative: tuple[str, ...]
    entry: FileEntry | None = None  # None for a folder that is only on the way to others
    children: dict[str, "Node"] = field(default_factory=dict)
    count: int = 0  # of the entries at and below it

    @property
    def ordered(self) -> list["Node"]:
        return sorted(self.children.values(), key=lambda node: (not node.is_folder, node.name.lower()))

    @property
    def is_folder(self) -> bool:
        return bool(self.children) or bool(self.entry and self.entry.kind == "directory")

    @property
    def has_unlisted_contents(self) -> bool:
        return bool(self.entry and Reason.MIXED_FOLDER in self.entry.reasons)

    @property
    def key(self) -> str:
        return "/".join(self.relative)


def build_tree(entries: list[FileEntry]) -> Node:
    """The workspace as a node. Entries outside it are left out."""
    root = Node("", ())
    for entry in entries:
        if not entry.relative:
            continue
        node = root
        root.count += 1
        for depth, name in enumerate(entry.relative, 1):
            node = node.children.setdefault(name, Node(name, entry.relative[:depth]))
            node.count += 1
        node.entry = entry
    return root


def descend(root: Node, key: str) -> Node | None:
    node: Node | None = root
    for name in filter(None, key.split("/")):
        node = node.children.get(name) if node else None
    return node
