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


def missed(names):
    return [row["question"] for row in names["measure"]() if not row["found"]]


def shares_no_word(names):
    found = {
        q: names["db"].execute("SELECT id FROM passages(?)", [names["as_match"](q)]).fetchall()
        for q in missed(names)
    }
    return not any(id.startswith(names["QUESTIONS"][q]) for q in found for (id,) in found[q])


def requests(names):
    return sum(message["role"] == "assistant" for message in names["assistant"].messages)


FACTS = [
    ("it cannot say", "it's difficult to provide a definitive answer"),
    ("now gives the right answer", "No, you cannot return a keg."),
    ("15 model-written articles", lambda names: len({p.file for p in names["passages"]}) == 15),
    ("five of the eight", lambda names: (len(missed(names)), len(names["QUESTIONS"])) == (3, 8)),
    ("shares no word with its article", shares_no_word),
    ("and finds nothing", "As written: []\nIn pairs: [('fee.md#1'"),
    ("two questions take four requests", lambda names: requests(names) == 4),
    ("misspells Valparaíso", r'"Valpara\u00f1o delivery time"'),
    ("passages that nobody asked about", "or more. Gift wrapping costs 1,500"),
    ("neither answer cites anything", lambda n: not any("[" in one.text for one in n["replies"])),
    ("no search returned it", "[pickup.md#collecting-an-order] | no"),
    ("both answers are right", "or more.\nIt takes 3 days to deliver to Valparaíso."),
    ("guesses that it does not", "we do not deliver on Sundays."),
]


def verify_the_lesson_searches_as_the_app_does(names):
    from helpers.desk.assistant import search_help

    for question in names["QUESTIONS"]:
        assert names["search_help"](question) == search_help(names["db"], question)
