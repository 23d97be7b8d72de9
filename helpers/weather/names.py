"""The many names of a country or a state, from the ISO lists and their translations."""

import gettext
import re
from functools import cache
from pathlib import Path
from typing import Any

import pycountry

from toolcalling.text import fold

# Everyday names that the ISO lists do not have.
_COUNTRY_NICKNAMES = {
    "uk": "GB", "britain": "GB", "great britain": "GB", "uae": "AE", "russia": "RU",
    "turkey": "TR", "holland": "NL", "korea": "KR", "republic korea": "KR",
    "eeuu": "US", "ee uu": "US",
}  # fmt: skip
# Geocoders file these territories as countries, and people also name them by their state.
_TERRITORIES = {
    "AU": "CC CX NF", "CN": "HK MO", "DK": "FO GL", "FI": "AX",
    "FR": "BL GF GP MF MQ NC PF PM RE TF WF YT",
    "GB": "AI BM FK GG GI GS IM IO JE KY MS PN SH TC VG",
    "NL": "AW BQ CW SX", "NO": "SJ", "NZ": "CK NU TK", "US": "AS GU MP PR UM VI",
}  # fmt: skip
_FILLER = re.compile(r"\b(the|of|state|province|prefecture|county|region)\b")


def plain(name: str) -> str:
    """So that "the State of New York" is "new york", and "U.S.A." is "usa"."""
    words = _FILLER.sub("", fold(name).replace(".", "").replace("-", " "))
    return " ".join(words.split())


def country_code(name: str) -> str | None:
    """For a code or an English name."""
    return _countries().get(plain(name))


def is_country(name: str, code: str) -> bool:
    """In any language, so that "España" is ES."""
    english = country_code(name)
    return english == code if english else plain(name) in _translated_names(code)


def holds_territory(name: str, code: str) -> bool:
    """Whether this is the state that the territory belongs to, as "USA" is for PR."""
    holders = (state for state, codes in _TERRITORIES.items() if code in codes.split())
    return any(is_country(name, state) for state in holders)


def us_state_code(name: str) -> str | None:
    return next((code for code, names in states("US").items() if plain(name) in names), None)


@cache
def states(country: str) -> dict[str, set[str]]:
    """For each state's code, that code and its local and English names: by, bayern, bavaria."""
    english = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, ["en"], fallback=True)
    found = {}
    for state in pycountry.subdivisions.get(country_code=country) or []:
        code = str(state.code).partition("-")[2]
        found[code] = {plain(name) for name in (code, state.name, english.gettext(state.name))}
    return found


@cache
def _countries() -> dict[str, str]:
    listed = {
        plain(name): country.alpha_2
        for country in pycountry.countries
        for name in (country.alpha_2, country.alpha_3, *_english_names(country))
    }
    return listed | _COUNTRY_NICKNAMES


def _english_names(country: Any) -> list[str]:
    kinds = ("name", "common_name", "official_name")
    return [name for kind in kinds if (name := dict(country).get(kind))]


@cache
def _translated_names(code: str) -> set[str]:
    country = pycountry.countries.get(alpha_2=code)
    return {
        plain(language.gettext(name))
        for name in (_english_names(country) if country else [])
        for language in _languages()
    }


@cache
def _languages() -> list[gettext.NullTranslations]:
    codes = [folder.name for folder in Path(pycountry.LOCALES_DIR).glob("*")]
    return [
        gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [code], fallback=True)
        for code in codes
    ]
