"""The pharmacy: a shelf and a search link. It is a programming example, not medical advice."""

from typing import Annotated, Any
from urllib.parse import urlencode

from pydantic import BaseModel, StringConstraints, TypeAdapter

from helpers.replay.folder import data_file
from toolcalling import ToolError
from toolcalling.files import read_json
from toolcalling.text import fold

__all__ = ["is_urgent", "search_medicine", "shelf"]

# A domain reserved for examples: nobody should buy medicine on a small model's word.
SHOP_SEARCH = "https://pharmacy.example/search"
REFERRAL = "This may be an emergency. Call your local emergency number or go to urgent care now."

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Medicine(BaseModel):
    name: _Text
    used_for: _Text


class _Pharmacy(BaseModel):
    shelf: list[_Medicine]
    urgent_signs: list[_Text]


_PHARMACY = TypeAdapter(_Pharmacy)


def shelf() -> dict[str, str]:
    """The medicines in stock, and what each is sold for."""
    return {medicine.name: medicine.used_for for medicine in _pharmacy().shelf}


def is_urgent(text: str) -> bool:
    """Look for a few emergency phrases. False means only that none of them was found."""
    folded = fold(text)
    return any(fold(sign) in folded for sign in _pharmacy().urgent_signs)


def search_medicine(medicine: str) -> dict[str, Any]:
    """Get a link to the shop's search results for an over-the-counter medicine.

    Args:
        medicine: The generic name of one medicine.
    """
    if not isinstance(medicine, str) or not medicine.strip():
        raise ToolError("medicine must be the name of a medicine.")
    if is_urgent(medicine):
        return {"medicine": None, "url": None, "referral": REFERRAL}
    medicine = medicine.strip()
    return {
        "medicine": medicine,
        "url": f"{SHOP_SEARCH}?{urlencode({'q': medicine})}",
        "on_shelf": fold(medicine) in map(fold, shelf()),
    }


def _pharmacy() -> _Pharmacy:
    return read_json(data_file("medicines.json"), _PHARMACY)
