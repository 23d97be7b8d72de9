import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from helpers import CourseError, Tool, ToolError
from helpers.cases import customer_messages, load_cases
from helpers.liquor import get_categories, get_products
from helpers.pharmacy import is_urgent, search_medicine, shelf
from helpers.weather import get_current_weather


def names(search):
    return [item["name"] for item in get_products(search, limit=15)["items"]]


def test_the_catalogue_has_sixty_products_with_waters_and_soft_drinks():
    assert get_products()["total"] >= 60
    assert {"Beer", "Water", "Soft drinks"} <= set(get_categories())


def test_pages_of_twenty_five_matches(course):
    product = {"description": "", "category": "Beer", "price": 1, "stock": 1}
    catalogue = [{"name": f"Lager {n}", **product} for n in range(1, 26)]
    (course / "data/liquors.json").write_text(json.dumps(catalogue))
    page = get_products("lager", limit=10, offset=10)
    assert page == {"items": catalogue[10:20], "total": 25, "next_offset": 20}
    assert get_products("lager", offset=20)["next_offset"] is None
    assert get_products("lager", offset=99)["items"] == []


@pytest.mark.parametrize(
    ("typed", "same_as"),
    [("Mineral", "mineral"), ("vina", "VIÑA"), ("gas agua", "agua gas"), ("cervezas", "beer")],
)
def test_case_accents_word_order_and_language_do_not_matter(typed, same_as):
    assert names(typed) == names(same_as) != []


@pytest.mark.parametrize(("limit", "count"), [(1000, 15), (5.0, 5), (1, 1)])
def test_limit_is_capped_in_code(limit, count):
    assert len(get_products(limit=limit)["items"]) == count


@pytest.mark.parametrize("bad", [{"limit": -1}, {"limit": 2.5}, {"limit": True}, {"offset": -1}])
def test_a_bad_number_is_named(bad):
    with pytest.raises(ToolError, match=next(iter(bad))):
        get_products(**bad)


@pytest.mark.parametrize("medicine", ["Cold & Flu", "B+C", "解熱剤", "a#b?c=d"])
def test_a_medicine_survives_the_url(medicine):
    assert parse_qs(urlsplit(search_medicine(medicine)["url"]).query) == {"q": [medicine]}


@pytest.mark.parametrize("text", ["chest pain, short of breath", "I CAN’T  breathe", "胸が痛い"])
def test_urgent_symptoms_get_a_referral_and_no_product(text):
    result = search_medicine(text)
    assert result["url"] is result["medicine"] is None
    assert "urgent care" in result["referral"]


def test_there_are_enough_cases():
    assert len(load_cases()) >= 30
    assert len(customer_messages()) >= 12


READERS = {"liquors.json": get_products, "medicines.json": shelf, "pharmacy_cases.json": load_cases}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(course, name, encoding):
    before, path = READERS[name](), course / "data" / name
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert READERS[name]() == before


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"name": ', "not valid JSON at line 1"),
        (b"", "not valid JSON"),
        ('["Viña"]'.encode("cp1252"), "not UTF-8"),
        (b'{"a": 1, "a": 2}', "appears twice"),
        (b"7", "top level"),
        (None, "cannot be read"),
    ],
)
def test_a_damaged_file_is_named_with_its_cause(course, name, content, cause):
    path = course / "data" / name
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(CourseError, match=f"{name}.*{cause}"):
        READERS[name]()


def test_a_bad_field_is_located(course):
    path = course / "data/liquors.json"
    path.write_text(path.read_text("utf-8").replace("2490", '"2.490"', 1), "utf-8")
    with pytest.raises(CourseError, match="entry 2, price"):
        get_products()


@pytest.mark.parametrize("written", ["1290.0", "1290.00", "1290.000", "1.29e3"])
def test_a_whole_price_may_be_written_as_a_decimal(course, written):
    before = json.dumps(get_products())
    edit(course / "data/liquors.json", "1290", written)
    assert json.dumps(get_products()) == before


@pytest.mark.parametrize("written", ["1.290", "12.000", "1290.5", "true", "1e999"])
def test_a_price_that_is_not_plainly_whole_pesos_is_refused(course, written):
    edit(course / "data/liquors.json", "1290", written)
    with pytest.raises(CourseError, match="entry 1, price"):
        get_products()


def test_a_label_that_is_not_on_the_shelf_is_refused(course):
    (course / "data/mine.json").write_text('{"cases": [{"message": "Hi", "accept": ["asprin"]}]}')
    with pytest.raises(CourseError, match="Case 1 in mine.json accepts 'asprin'"):
        load_cases("mine.json")


@pytest.mark.parametrize(
    ("typed", "same_as"),
    [("gins", "gin"), ("Rums", "rum"), ("whiskies", "whisky"), ("¿cervezas?", "beer")],
)
def test_a_plural_finds_what_the_singular_does(typed, same_as):
    assert names(typed) == names(same_as) != []


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


@pytest.mark.parametrize("typed", ["beer", "BEER ", "Béer", "Beer."])
def test_a_category_in_another_spelling_is_the_same_category(course, typed):
    before = get_categories(), get_products("cerveza")
    edit(course / "data/liquors.json", '"Beer"', f'"{typed}"')
    assert (get_categories(), get_products("cerveza")) == before


@pytest.mark.parametrize(("in_file", "typed"), ["’'", "'’", "’’"])
def test_a_curly_apostrophe_is_an_apostrophe(course, in_file, typed):
    edit(course / "data/liquors.json", "Faro Torcido", f"O{in_file}Higgins")
    edit(course / "data/medicines.json", "can't breathe", f"can{in_file}t  breathe")
    assert names(f"o{typed}higgins") == [f"O{in_file}Higgins Lager"]
    assert is_urgent(f"I can{typed}t breathe")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('"accept": [], "accept": []}', "cases, entry 2: the key 'accept' appears twice"),
        ('"accept": [], "accept": []}}', "before line 5: the key 'accept' appears twice"),
        ('"acept": []}', "cases, entry 2, accept: Field required"),
        ('"accept": "antacid"}', "cases, entry 2, accept: .* list"),
        ('"accept": []}, "Hello"', "cases, entry 3: Input should be an object"),
        ('"accept": [}', "it is not valid JSON at line 5"),
    ],
)
def test_a_broken_case_is_located(course, broken, cause):
    edit(course / "data/pharmacy_cases.json", '"accept": []}', broken)
    with pytest.raises(CourseError, match=f"data/pharmacy_cases.json: {cause}"):
        load_cases()


@pytest.mark.parametrize(("start", "inside"), [("stron", "ron"), ("pale", "ale"), ("lag", "ager")])
def test_a_word_matches_only_from_its_start(start, inside):
    assert names(start)
    for item in get_products(inside, limit=15)["items"]:
        assert re.search(rf"\b{inside}", str(item).lower()), item


@pytest.mark.parametrize("function", [get_products, get_categories, get_current_weather])
def test_each_example_has_a_strict_form(function):
    tool = Tool.from_function(function)
    strict = tool.as_chat(strict=True)["function"]
    schema = strict["parameters"]
    assert strict["strict"] is True
    assert schema["additionalProperties"] is False
    assert schema["required"] == list(schema["properties"])
