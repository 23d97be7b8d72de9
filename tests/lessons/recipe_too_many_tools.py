def changed_to(is_right, names):
    return [row for row in names["changed"] if row["right"]["found"] == is_right]


FACTS = [
    ("Fifteen of the cases need a call", lambda n: sum(bool(c["calls"]) for c in n["cases"]) == 15),
    ("Only 4, because", "4 of 15"),
    ('"Do you sell gin?" shares none', lambda n: n["by_keywords"]("Do you sell gin?") == []),
    ("finds the tools for 13 of the 15", "13 of 15"),
    ("from 1,195 to 680", "all twenty 1,195, found 680"),
    ("rise from 15 to 17", "all twenty 15 of 25, found 17 of 25"),
    ("four cases are fixed", lambda names: len(changed_to(True, names)) == 4),
    (
        "In both of those, the catalogue tool was not chosen",
        lambda n: ["search" in row["names"] for row in changed_to(False, n)] == [False, False],
    ),
    ("follows the `storage` skill", lambda n: "12 to 16" in n["assistant"].messages[-1]["content"]),
    ("calls none of the tools", lambda names: len(names["assistant"].messages) == 3),
]


def verify_that_any_text_is_only_words_to_the_keyword_search(names):
    assert names["by_keywords"]("") == names["by_keywords"]('"*') == []
    assert "refund" in names["by_keywords"]('refund" NOT (')
