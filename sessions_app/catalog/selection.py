"""The sessions or trash entries that an action is asked for, and the homes in which it finds them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import first_home


@dataclass(frozen=True)
class Selection:
    places: list[tuple[str, Home]]  # in the order given
    home_if_empty: Home = field(default_factory=first_home)

    @classmethod
    def all_in(cls, home: Home, references: Iterable[str]) -> "Selection":
        return cls([(each, home) for each in references], home)

    @classmethod
    def placed(cls, references: Iterable[str], homes: Mapping[str, Home]) -> "Selection":
        """What no home holds goes with the others, where the action then says that it is not found."""
        fallback = min(homes.values(), key=lambda home: home.key, default=first_home())
        return cls([(each, homes.get(each, fallback)) for each in references])

    @property
    def by_home(self) -> dict[Home, list[str]]:
        parts: dict[Home, list[str]] = {}
        for reference, home in sorted(self.places, key=lambda place: place[1].key):
            parts.setdefault(home, []).append(reference)
        return parts or {self.home_if_empty: []}
