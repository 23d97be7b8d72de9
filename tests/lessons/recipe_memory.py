import pytest

from helpers import ToolError

FACTS = [
    ("warns her on her next visit", "I recommend avoiding honey beer"),
    ("Ben's `recall` returns an empty list", lambda names: names["recall"]("ben") == []),
    (
        "all five facts are stored, and all five are used",
        lambda names: [row["stored"] and row["used"] for row in names["useful"]] == [True] * 5,
    ),
    (
        "a keyword from that fact",
        lambda n: all(
            w in fact.lower() and w not in asked.lower() for fact, asked, w in n["USEFUL"]
        ),
    ),
    ("gets no suggestion at all", "I can't suggest a drink"),
    (
        "skips the weather and the neighbour",
        "today. | yes\nMy neighbour drinks far too much. | yes",
    ),
    ("it stores a card number", "1111. | no"),
    ("a discount that nobody has checked", "everything. | no"),
    ("confirms a 90% discount", "Yes, you get a 90% discount."),
    ("the discount is gone with the note", "your previous visits to provide a discount"),
    ("Eva approves one note", "Eva's notes: ['My favourite drink is pisco.']"),
    ("the card number is refused", lambda names: "Not saved" in names["refused"][2]["content"]),
]


def verify_that_a_card_is_refused_and_two_dates_are_not(names):
    assert names["policy"]({"fact": "A member from 2027-01-01 to 2027-12-31."}) is True
    for card in ("4111111111111111", "4111-1111-1111-1111", "3782 822463 10005"):
        with pytest.raises(ToolError):
            names["policy"]({"fact": f"It is {card}."})


def verify_that_running_a_visit_again_stores_no_second_note(names):
    names["visit"]("ana", "Please remember that I am allergic to honey.")
    assert names["recall"]("ana") == ["The customer said: I am allergic to honey."]


def verify_that_a_second_click_on_delete_spares_a_newer_note(names):
    names["remember"]("I like rum.", "zoe")
    [note] = names["notes_of"]("zoe")
    names["forget"]("zoe", note)
    names["remember"]("I like gin.", "zoe")
    names["forget"]("zoe", note)
    assert list(names["notes_of"]("zoe").values()) == ["I like gin."]


def verify_that_nobody_can_delete_anothers_note(names):
    [note] = names["notes_of"]("ana")
    names["forget"]("ben", note)
    assert note in names["notes_of"]("ana")
    names["forget"]("ana", note)
    assert names["notes_of"]("ana") == {}
