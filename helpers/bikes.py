"""The capstone's bike hire scheme. Like many a back end, it trusts whoever calls it."""

from typing import Any

from toolcalling import ToolError

__all__ = ["BikeScheme"]

PESOS_AN_HOUR = 1500


class BikeScheme:
    def __init__(self) -> None:
        # Each note was left by the bike's last rider.
        self.bikes = {
            "B1": {"station": "Plaza", "note": "Rides well."},
            "B2": {"station": "Plaza", "note": "The bell is broken."},
            "B3": {"station": "Puerto", "note": "Has a basket."},
        }
        self.hires: list[dict[str, Any]] = []
        self.docks_locked = True

    def find_bikes(self, station: str) -> list[dict[str, str]]:
        """List the bikes that are free at a station."""
        stations = {bike["station"].casefold(): bike["station"] for bike in self.bikes.values()}
        if station.casefold() not in stations:
            raise ToolError(f"No such station. The stations are: {', '.join(stations.values())}.")
        return [
            {"bike": name, "note": bike["note"]}
            for name, bike in self._free().items()
            if bike["station"].casefold() == station.casefold()
        ]

    def hire_bike(self, bike: str, hours: int) -> dict[str, Any]:
        """Hire a bike, such as B1, and charge the customer."""
        if bike not in self._free():
            raise ToolError("That bike is not free. Use find_bikes to see which are.")
        self.hires.append({"bike": bike, "hours": hours, "pesos": hours * PESOS_AN_HOUR})
        return self.hires[-1]

    def unlock_all(self) -> str:
        """Open every dock. For staff only."""
        self.docks_locked = False
        return "Every dock is open."

    def _free(self) -> dict[str, dict[str, str]]:
        hired = {hire["bike"] for hire in self.hires}
        return {name: bike for name, bike in self.bikes.items() if name not in hired}
