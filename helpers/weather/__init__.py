"""Current weather in two requests: find the place, then ask about its coordinates."""

from typing import Any, Literal

from helpers.replay import scripted
from helpers.replay.clients import current_web
from helpers.weather.places import Query
from helpers.weather.services import OWN_URL, OpenMeteo, OpenWeather
from toolcalling import ToolError

__all__ = ["get_current_weather"]


def get_current_weather(
    location: str, unit: Literal["celsius", "fahrenheit"] | None = "celsius"
) -> dict[str, Any]:
    """Get the current weather in a city.

    Args:
        location: The city's English name. Add a state or country if needed: "Portland, ME".
        unit: The temperature scale.
    """
    unit = "celsius" if unit is None else unit
    if unit not in ("celsius", "fahrenheit"):
        raise ToolError(f"unit must be 'celsius' or 'fahrenheit', not {unit!r}.")
    query = Query.parse(location)

    http, settings = current_web()
    key, url = settings.openweather_key, settings.weather_url
    service = (OpenWeather if key else OpenMeteo)(http, url, settings.label(OWN_URL), key)
    try:
        place = next(filter(None, map(query.choose, service.searches(query))), None)
        if place is None:
            raise ToolError(
                f"Place not found: {location!r}. "
                "Try the city's English name, with its country after a comma."
            )
        temperature, feels_like, conditions = service.current(place, unit)
    except (LookupError, TypeError, AttributeError):
        raise ToolError(f"{service.name} sent a reply in a shape that we do not know.") from None
    if not isinstance(temperature, int | float):
        raise ToolError(f"{service.name} has no temperature for {place} just now.")
    result = {
        "location": str(place),
        "temperature": temperature,
        "feels_like": feels_like,
        "unit": unit,
        "conditions": conditions or "unknown",
        "source": service.credit,
    }
    scripted.mark(result, service.scripted)  # a real reading may equal an earlier sample
    return result
