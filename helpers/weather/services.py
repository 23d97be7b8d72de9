"""Open-Meteo and OpenWeather, behind the same two methods."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import requests

from helpers.weather.names import country_code, us_state_code
from helpers.weather.places import Place, Query
from toolcalling import ToolError
from toolcalling.secrets import redact
from toolcalling.text import printable, shorten

TIMEOUT_SECONDS = 10
OWN_URL = "COURSE_WEATHER_URL"
KEY_ADVICE = (
    " A new key can take a few hours to become active. "
    "Check OPENWEATHER_API_KEY, or clear it to use Open-Meteo."
)
GEOCODER_ADVICE = (
    "A self-hosted Open-Meteo gives only forecasts: its geocoder is a separate program. "
    "Serve both at that address, or clear the setting."
)

Reading = tuple[float | None, float | None, str | None]  # temperature, feels like, conditions

WMO_CODES = {
    0: "clear sky", 1: "mainly clear", 2: "partly cloudy", 3: "overcast",
    45: "fog", 48: "rime fog",
    51: "light drizzle", 53: "moderate drizzle", 55: "dense drizzle",
    56: "light freezing drizzle", 57: "dense freezing drizzle",
    61: "light rain", 63: "moderate rain", 65: "heavy rain",
    66: "light freezing rain", 67: "heavy freezing rain",
    71: "light snow", 73: "moderate snow", 75: "heavy snow", 77: "snow grains",
    80: "light showers", 81: "moderate showers", 82: "violent showers",
    85: "light snow showers", 86: "heavy snow showers",
    # The WMO's 96 has hail, but Open-Meteo gives it to any strong storm.
    95: "thunderstorm", 96: "strong thunderstorm", 97: "heavy thunderstorm",
    99: "thunderstorm with heavy hail",
}  # fmt: skip


@dataclass
class Service:
    name: ClassVar[str]
    credit: ClassVar[str]

    http: requests.Session
    own_url: str | None  # a server of your own, in place of the public hosts
    own_url_label: str  # what the learner knows that setting as
    key: str | None = field(default=None, repr=False)
    scripted: bool = False  # whether the latest response was a replayed sample

    def get(self, host: str, path: str, **query: Any) -> Any:
        url = (self.own_url or f"https://{host}") + path
        try:
            response = self.http.get(url, params=query, timeout=TIMEOUT_SECONDS)
            self.scripted = response.headers.get("Course-Source") == "scripted"
            if response.ok:
                return response.json()
            problem = self._refusal(response.status_code, path, self._reason(response))
        except requests.Timeout:
            problem = f"did not answer within {TIMEOUT_SECONDS} seconds. Try again later."
        except requests.JSONDecodeError:
            problem = "sent something that is not JSON, perhaps a network's sign-in page."
        except requests.exceptions.SSLError:
            problem = (
                "has a certificate that is not trusted. "
                "Set SSL_CERT_FILE, in your shell, to your network's CA certificate."
            )
        except requests.RequestException:
            also = f", and {self.own_url_label}" if self.own_url else ""
            problem = f"could not be reached. Check the network connection{also}."
        # Raised out here so that it is not chained to an error that quotes the URL and its key.
        raise ToolError(f"{self.name} {problem}")

    def _reason(self, response: requests.Response) -> str:
        """The service's own words, less any address or key that they quote."""
        try:
            body = response.json()
            words = re.sub(r"\S*://\S*", "[address]", body.get("reason") or body["message"])
        except (ValueError, LookupError, TypeError, AttributeError):
            return ""
        return f" It said: {shorten(printable(redact(words, self.key)), 300)}"

    def _refusal(self, status: int, path: str, reason: str) -> str:
        if status == 401:
            return f"did not authorise the request (HTTP 401).{KEY_ADVICE if self.key else ''}"
        if status == 404 and self.own_url:
            advice = GEOCODER_ADVICE if path == "/v1/search" else "Check that address, or clear it."
            return f"has no {path} at {self.own_url_label} (HTTP 404). {advice}"
        if status == 429:
            return f"has had too many requests (HTTP 429).{reason}"
        if status >= 500:
            return f"has a fault of its own (HTTP {status}).{reason or ' Try again later.'}"
        return f"rejected the request (HTTP {status}).{reason}"


class OpenMeteo(Service):
    name = "Open-Meteo"
    credit = "Weather data by Open-Meteo.com"

    def searches(self, query: Query) -> Iterator[list[Place]]:
        # Chinese and Japanese share characters, so 東京 needs a second try.
        for language in ["zh", "ja"] if query.language == "zh" else [query.language]:
            found = self.get(
                "geocoding-api.open-meteo.com",
                "/v1/search",
                name=query.city,  # "Boston, MA" may find nothing, so the caller filters
                count=100 if query.qualifiers else 10,
                language=language,
            )
            hits = found.get("results") or []
            if language != "en":  # in translation, villages can rank above a capital
                hits.sort(key=lambda hit: -(hit.get("population") or 0))
            yield [
                Place(
                    hit["name"], hit.get("admin1") or "", hit.get("country_code") or "",
                    hit["latitude"], hit["longitude"], hit.get("country") or "",
                    districts=tuple(hit.get(f"admin{level}") or "" for level in (2, 3, 4)),
                    population=hit.get("population") or 0,
                )
                for hit in hits
            ]  # fmt: skip

    def current(self, place: Place, unit: str) -> Reading:
        found = self.get(
            "api.open-meteo.com",
            "/v1/forecast",
            latitude=place.latitude,
            longitude=place.longitude,
            current="temperature_2m,apparent_temperature,weather_code",
            temperature_unit=unit,
        )
        now, symbol = found["current"], found.get("current_units", {}).get("temperature_2m")
        sent_in = {"°C": "celsius", "°F": "fahrenheit"}.get(symbol, unit)
        return (
            convert(now.get("temperature_2m"), sent_in, unit),
            convert(now.get("apparent_temperature"), sent_in, unit),
            WMO_CODES.get(now.get("weather_code")),
        )


class OpenWeather(Service):
    name = "OpenWeather"
    credit = "Weather data by OpenWeather"
    host = "api.openweathermap.org"

    def searches(self, query: Query) -> Iterator[list[Place]]:
        # Only five matches come back, so narrow the search first. A state needs ",US" after it.
        states = [f"{query.city},{c},US" for c in map(us_state_code, query.qualifiers) if c]
        countries = [f"{query.city},{c}" for c in map(country_code, query.qualifiers) if c]
        for search in [*states, *countries, query.city]:
            hits = self.get(self.host, "/geo/1.0/direct", q=search, limit=5, appid=self.key)
            yield [
                Place(
                    hit["name"], hit.get("state") or "", hit.get("country") or "",
                    hit["lat"], hit["lon"],
                )
                for hit in hits
            ]  # fmt: skip

    def current(self, place: Place, unit: str) -> Reading:
        now = self.get(
            self.host,
            "/data/2.5/weather",
            lat=place.latitude,
            lon=place.longitude,
            units="metric" if unit == "celsius" else "imperial",  # the default is Kelvin
            appid=self.key,
        )
        sky = (now.get("weather") or [{}])[0]
        temperature, feels_like = now["main"].get("temp"), now["main"].get("feels_like")
        # The reply does not name its unit, but no weather is this hot in any other.
        sent_in = "kelvin" if (temperature or 0) > 170 else unit
        return (
            convert(temperature, sent_in, unit),
            convert(feels_like, sent_in, unit),
            sky.get("description"),
        )


def convert(degrees: float | None, given: str, wanted: str) -> float | None:
    """We ask for a unit, but go by the one that came back."""
    if degrees is None or given == wanted:
        return degrees
    celsius = {"celsius": degrees, "fahrenheit": (degrees - 32) / 1.8, "kelvin": degrees - 273.15}
    return round(celsius[given] if wanted == "celsius" else celsius[given] * 1.8 + 32, 2)
