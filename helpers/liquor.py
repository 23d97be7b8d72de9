"""The liquor store: a catalogue, and two functions that a model can ask for."""

import json
import re
import unicodedata
from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from helpers.replay.folder import data_file
from toolcalling import CourseError, ToolError
from toolcalling.files import read_json
from toolcalling.text import fold

__all__ = ["get_categories", "get_products", "products_named"]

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


def _without_point_zero(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


_Count = Annotated[int, BeforeValidator(_without_point_zero), Field(ge=0)]


class _Product(BaseModel):
    # Strict, because the text "1.290" is 1290 pesos in Chile and 1.29 to Python.
    model_config = ConfigDict(strict=True, extra="allow", str_strip_whitespace=True)

    name: Annotated[str, Field(min_length=1)]
    description: str
    category: Annotated[str, Field(min_length=1)]
    price: _Count
    stock: _Count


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

    matches = _search(search or "")
    end = offset + limit
    return {
        "items": [product.model_dump() for product in matches[offset:end]],
        "total": len(matches),
        "next_offset": end if end < len(matches) else None,
    }


def products_named(name: str) -> list[dict[str, Any]]:
    """The products with exactly this name, however its accents and spaces are encoded."""

    def key(text: str) -> list[str]:
        return unicodedata.normalize("NFC", text).split()

    return [product.model_dump() for product in _catalogue() if key(product.name) == key(name)]


def _catalogue() -> list[_Product]:
    path = data_file("liquors.json")
    products = read_json(path, _CATALOGUE)
    _refuse_dots_for_thousands(path.read_bytes())
    # "beer" and "Beer" are one category, spelt as most of its products spell it.
    usual: dict[str, str] = {}
    for spelling, _ in Counter(sorted(product.category for product in products)).most_common():
        usual.setdefault(_bare(spelling), spelling)
    for product in products:
        product.category = usual[_bare(product.category)]
    return products


def _refuse_dots_for_thousands(content: bytes) -> None:
    """12.000 is twelve thousand in Chile and twelve to JSON, so look at how it was written."""
    for number, entry in enumerate(json.loads(content, parse_float=str), 1):
        for field in ("price", "stock"):
            written = str(entry[field])
            if re.fullmatch(r"[1-9]\d{0,2}\.000", written):
                raise CourseError(
                    f"Cannot use data/liquors.json: entry {number}, {field}: {written} could mean "
                    f"{written[:-4]} or {written.replace('.', '')}. Write it with no dot."
                )


def _search(search: str) -> list[_Product]:
    labelled = [(product, _label(product)) for product in _catalogue()]
    everything = " ".join(label for _, label in labelled)
    words = [_singular(_bare(word), everything) for word in fold(search).split()]
    found = [product for product, label in labelled if all(_starts(w, label) for w in words)]
    # "Corona" comes before "Corona Light", or it might never be on the first page.
    return sorted(found, key=lambda product: fold(product.name) != fold(search))


def _starts(word: str, text: str) -> bool:
    """Whether a word in the text starts with this, so that "ron" is not found in "Strong"."""
    # Chinese and Japanese have no spaces, so there a word may start anywhere.
    return bool(re.search(rf"(?<![^\W\u2e80-\U0003ffff]){re.escape(word)}", text))


def _bare(text: str) -> str:
    return fold(text).strip(',.;:!?¿¡"')


def _label(product: _Product) -> str:
    spanish = IN_SPANISH.get(product.category.capitalize(), "")
    return fold(f"{product.name} {product.description} {product.category} {spanish}")


def _singular(word: str, labels: str) -> str:
    """People and models ask for "gins" and "whiskies"; the shelf says "gin" and "whisky"."""
    for plural, singular in (("s", ""), ("es", ""), ("ies", "y")):
        stem = word.removesuffix(plural) + singular
        if word.endswith(plural) and len(stem) >= 3 and _starts(stem, labels):
            return stem
    return word


def _whole_number(name: str, value: object, least: int) -> int:
    value = _without_point_zero(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ToolError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return value
