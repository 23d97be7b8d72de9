WRONG = {
    "17.1": [
        ('folder + "/"', "folder", "another folder"),
        ("as_match(query)", "query", "as_match"),
        ("ORDER BY rank ", "", "best first"),
        ("= 1", "> 0", "must start with"),
        ("instr(id, ?) = 1", "id LIKE ? || '%'", "exactly"),
    ],
    "17.2": [
        ("total += 1 / (found.index(article) + 1)", "total += 1", "second place"),
        ("total / len(questions)", "total", "mean over all"),
        ("in find(question)", "in find(question)[:3]", "fourth place"),
    ],
    "17.3": [
        (" and cited and", " and", "cites nothing"),
        ("cited <= returned", "cited & returned", "any cited id"),
        ('reply.stop == "done" and ', "", "reply.stop"),
        ("found = find(query)", "found = find(query); returned.clear()", "any of the searches"),
    ],
}
RIGHT = {
    "17.1": [
        ("instr(id, ?) = 1", "id GLOB ? || '*'"),
        """
        def search_in(db, folder, query):
            rows = db.execute("SELECT id FROM passages(?) ORDER BY rank", [as_match(query)])
            return [id for (id,) in rows if id.startswith(f"{folder}/")][:3]
        """,
    ],
    "17.2": [
        ('id.partition("#")[0]', 'id.rsplit("#", 1)[0]'),
        """
        def mean_reciprocal_rank(find, questions):
            from statistics import mean

            def score(question):
                ids, start = enumerate(find(question), 1), questions[question] + "#"
                return next((1 / rank for rank, id in ids if id.startswith(start)), 0)

            return mean(map(score, questions))
        """,
    ],
    "17.3": [
        ("SYSTEM)", '"Cite your sources.", max_steps=20)'),
        ("cited <= returned", "not cited - returned"),
    ],
}
STILL_RIGHT = {"17.1": {"A row has one column.": ["0 -> -1"]}}


def found(names):
    return [row["found"] for row in names["measure"](names["db"])]


FACTS = [
    ("15 short help articles", lambda names: len(list(names["FOLDER"].iterdir())) == 15),
    ("ignores the two passages about gifts", "Model: Delivery costs 2,990 pesos. It is free"),
    ('"we do not rent out glasses"', "search_help: []\nModel: I'm sorry, but we do not rent out"),
    ("answers faithfully from the wrong passage", "money back by returning empty beer bottles"),
    ("now ends with `[delivery.md#1]`", "2,990 pesos. [delivery.md#1] | ok"),
    ("the model ignores the order", "temperature for sparkling wine is 7 °C. [leaflet.md#1]"),
    ('The verdict is "ok"', "Verdict: ok"),
    ("all of the first six", lambda names: all(found(names)[:6])),
    ("only two of the last six", lambda names: sum(found(names)[6:]) == 2),
    ("the one question that we aimed at, and no other", "Before: 8 of 12 found\nAfter: 9 of 12"),
]


def verify_the_lesson_searches_as_the_app_does(names):
    from helpers.desk.assistant import search_help

    for question in names["QUESTIONS"]:
        assert names["search_help"](question) == search_help(names["db"], question)
