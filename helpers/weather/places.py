"""Which Portland? Matching what follows the comma against a geocoder's candidates."""

import re
import unicodedata
from dataclasses import dataclass

import pycountry

from helpers.errors import ToolError
from helpers.text import fold

# Everyday names that the ISO lists do not have.
_COUNTRY_NICKNAMES = {"uk": "GB", "britain": "GB", "uae": "AE", "russia": "RU", "turkey": "TR"}


@dataclass(frozen=True)
class Place:
    name: str
    region: str
    country_code: str
    latitude: float
    longitude: float
    country: str = ""  # as the service spells it, which may not be in English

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
        return cls(city, [part for part in rest if part])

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

    def admits(self, place: Place) -> bool:
        return all(_describes(qualifier, place) for qualifier in self.qualifiers)


def country_code(name: str) -> str | None:
    name = _plain(name)
    try:
        return _COUNTRY_NICKNAMES.get(name) or str(pycountry.countries.lookup(name).alpha_2)
    except LookupError:
        return None


def us_state_code(name: str) -> str | None:
    for state in pycountry.subdivisions.get(country_code="US") or []:
        code = str(state.code).removeprefix("US-")
        if _plain(name) in (_plain(code), _plain(state.name)):
            return code
    return None


def _describes(qualifier: str, place: Place) -> bool:
    wanted = _plain(qualifier)
    if wanted in (_plain(place.region), _plain(place.country)):
        return True
    if country_code(qualifier) == place.country_code:
        return True
    state = pycountry.subdivisions.get(code=f"{place.country_code}-{wanted}")
    return state is not None and _plain(getattr(state, "name", "")) == _plain(place.region)


def _plain(name: str) -> str:
    return fold(name).replace(".", "")
