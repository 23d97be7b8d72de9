"""Which Portland? Matching what follows the comma against a geocoder's candidates."""

import re
import unicodedata
from dataclasses import dataclass

import pycountry

from helpers.weather.names import (
    country_code,
    holds_territory,
    is_country,
    plain,
    states,
    us_state_code,
)
from toolcalling import ToolError

# Where a qualifier is both a US state and a country, how many times bigger the country's town
# may be before we take it instead.
STATE_PREFERENCE = 20
# The same for a town in a country's territory: "Hamilton, UK" is not in Bermuda.
MAINLAND_PREFERENCE = 5
# And for a town whose name only begins with what was asked: "Frankfurt" is also a hamlet.
EXACT_PREFERENCE = 100
# Endings that people leave off a name.
_ENDING = re.compile(r"( city| dc|[市都])$")


@dataclass(frozen=True)
class Place:
    name: str
    region: str
    country_code: str
    latitude: float
    longitude: float
    country: str = ""  # as the service spells it, which may not be in English
    districts: tuple[str, ...] = ()  # the county, and anything smaller
    population: int = 0

    def known_as(self) -> set[str]:
        """The names that the service gave for what this place is in."""
        return {plain(name) for name in (self.region, self.country, *self.districts)} - {""}

    def __str__(self) -> str:
        known = pycountry.countries.get(alpha_2=self.country_code)
        country = getattr(known, "common_name", known.name) if known else self.country
        region = "" if self.region == self.name else self.region
        return ", ".join(part for part in (self.name, region, country) if part)


@dataclass(frozen=True)
class Query:
    city: str
    qualifiers: list[str]

    @classmethod
    def parse(cls, location: str) -> "Query":
        text = unicodedata.normalize("NFKC", location) if isinstance(location, str) else ""
        city, *rest = (part.strip() for part in re.split("[,、]", text))
        if not city:
            raise ToolError("location must be the name of a city.")
        return cls(city, [part for part in rest if plain(part)])

    @property
    def language(self) -> str:
        """Open-Meteo searches names in one language, so go by the script."""
        scripts = {unicodedata.name(letter, "?").split()[0] for letter in self.city}
        for script, language in [
            ("HIRAGANA", "ja"), ("KATAKANA", "ja"), ("HANGUL", "ko"), ("CJK", "zh"),
            ("CYRILLIC", "ru"), ("ARABIC", "ar"),
        ]:  # fmt: skip
            if script in scripts:
                return language
        return "en"

    def choose(self, candidates: list[Place]) -> Place | None:
        """The first that the qualifiers name in full, or else the first that they name in part."""
        for describes in (_names, _names_part):
            fitting = [p for p in candidates if all(describes(q, p) for q in self.qualifiers)]
            if fitting:
                best = fitting[0]
                for outranks in (self._is_exact, self._is_mainland, self._is_state_reading):
                    best = next((p for p in fitting if outranks(p, best)), best)
                return best
        return None

    def _is_exact(self, place: Place, first: Place) -> bool:
        """Ростов is not Ростов-на-Дону, though that is larger."""
        asked, longer = plain(self.city), _ENDING.sub("", plain(first.name))
        return (
            asked in (plain(place.name), _ENDING.sub("", plain(place.name)))
            and longer.startswith(asked)
            and longer != asked
            and place.population * EXACT_PREFERENCE >= first.population
        )

    def _is_mainland(self, place: Place, first: Place) -> bool:
        return (
            any(holds_territory(q, first.country_code) for q in self.qualifiers)
            and not any(holds_territory(q, place.country_code) for q in self.qualifiers)
            and plain(place.name) == plain(first.name)
            and place.population * MAINLAND_PREFERENCE >= first.population
        )

    def _is_state_reading(self, place: Place, first: Place) -> bool:
        """CA is California for Richmond, but Canada for London, whose namesake is a village."""
        return (
            place.country_code == "US"
            and any(map(us_state_code, self.qualifiers))
            and plain(place.name) == plain(first.name)
            and place.population * STATE_PREFERENCE >= first.population
        )


def _names(qualifier: str, place: Place) -> bool:
    known = place.known_as()
    for names in states(place.country_code).values():
        if plain(qualifier) in names and names & known:
            return True
    code = place.country_code
    return (
        plain(qualifier) in known or is_country(qualifier, code) or holds_territory(qualifier, code)
    )


def _names_part(qualifier: str, place: Place) -> bool:
    """Berkshire will do for West Berkshire, but Virginia will not for West Virginia."""
    part = plain(qualifier)
    if country_code(qualifier) or us_state_code(qualifier) or (part.isascii() and len(part) < 4):
        return _names(qualifier, place)
    whole_words = re.compile(rf"(?<![a-z]){re.escape(part)}(?![a-z])")
    return any(map(whole_words.search, place.known_as())) or _names(qualifier, place)
