"""The liquor store: a catalogue, and two functions that a model can ask for."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from helpers.errors import ToolError
from helpers.files import data_file, read_json
from helpers.text import fold

__all__ = ["get_categories", "get_products"]

MAX_PAGE = 15
# A model tends to search in the customer's language, whatever it is told.
IN_SPANISH = {
    "Beer": "cerveza",
    "Cocktails": "cócteles",
    "Red wine": "vino tinto",
    "Soft drinks": "bebidas gaseosas refrescos",
    "Sparkling wine": "vino espumante",
    "Spirits": "destilados licores",
    "White wine": "vino blanco",
}


class _Product(BaseModel):
    # Strict, because the text "1.290" is 1290 pesos in Chile and 1.29 to Python.
    model_config = ConfigDict(strict=True, extra="allow", str_strip_whitespace=True)

    name: Annotated[str, Field(min_length=1)]
    description: str
    category: Annotated[str, Field(min_length=1)]
    price: Annotated[int, Field(ge=0)]
    stock: Annotated[int, Field(ge=0)]


_CATALOGUE = TypeAdapter(list[_Product])


def get_categories() -> list[str]:
    """List the categories of drink that the store sells."""
    return sorted({product.category for product in _catalogue()})


def get_products(search: str = "", limit: int = 10, offset: int = 0) -> dict[str, Any]:
    """Search the store's products, one page at a time. Prices are in Chilean pesos.

    Args:
        search: A category, or words from a product's name. Empty lists everything.
        limit: How many products to return, at most 15.
        offset: How many matches to skip. For the next page, pass the last result's next_offset.
    """
    if not isinstance(search, str | None):
        raise ToolError(f"search must be text, not {search!r}.")
    limit = min(_whole_number("limit", limit, least=1), MAX_PAGE)
    offset = _whole_number("offset", offset, least=0)

    words = fold(search or "").split()
    matches = [product for product in _catalogue() if _matches(product, words)]
    end = offset + limit
    return {
        "items": [product.model_dump() for product in matches[offset:end]],
        "total": len(matches),
        "next_offset": end if end < len(matches) else None,
    }


def _catalogue() -> list[_Product]:
    return read_json(data_file("liquors.json"), _CATALOGUE)


def _matches(product: _Product, words: list[str]) -> bool:
    spanish = IN_SPANISH.get(product.category, "")
    text = fold(f"{product.name} {product.description} {product.category} {spanish}")
    # People and models ask for "beers"; the shelf says "Beer".
    return all((word.removesuffix("s") if len(word) > 4 else word) in text for word in words)


def _whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ToolError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return value
