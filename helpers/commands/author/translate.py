"""`course translate`: update the catalogues from the English, and list what is missing."""

from helpers.commands.shared.notebooks import own_root
from helpers.commands.site.sources import Sources
from helpers.commands.translation import catalogues, diagrams
from helpers.commands.translation.english import gather
from helpers.commands.translation.faults import faults
from helpers.commands.translation.languages import NAMES, available
from helpers.commands.translation.translator import Translator
from helpers.replay.folder import SHIPPED
from toolcalling import CourseError
from toolcalling.text import printable, shorten


def run(languages: list[str]) -> int:
    if own_root() != SHIPPED:
        raise CourseError("The catalogues are part of the package. Run this in a clone.")
    known = [code for code in NAMES if code != "en"]
    if not (languages := languages or available()) or not set(languages) <= set(known):
        raise CourseError(f"Name the languages to update, from: {', '.join(known)}.")
    sources = Sources()  # catalogues get committed, so they hold only what may be published
    lessons = sources.lessons(Translator("en"))
    labels: dict[str, list[diagrams.Label]] = {}
    for name, page in sources.diagrams.items():
        labels.setdefault(page, []).extend(diagrams.labels_in(sources.read(name)))
    parts = [entry for name in lessons for entry in sources.part_of(name)]
    english = gather(lessons, sources.cheat_sheet() or "", labels, parts)
    return max([_update(language, english, labels) for language in languages])


def _update(
    language: str, english: dict[str, dict[str, str]], labels: dict[str, list[diagrams.Label]]
) -> int:
    pages = catalogues.translations(language)
    known = {text: translation for page in pages.values() for text, translation in page.items()}
    to_do = 0
    for page, wanted in english.items():
        for message in catalogues.entries(catalogues.update(language, page, wanted, known)):
            text = str(message.id)
            if catalogues.is_done(message):
                problems = faults(text, str(message.string), wanted[text] == catalogues.PROSE)
                drawn = (label for label in labels.get(page, []) if label.text == text)
                problems += sorted(
                    {f for label in drawn for f in label.faults(str(message.string))}
                )
            else:
                problems = ["its English has changed" if message.string else "missing"]
            if problems:
                to_do += 1
                start = shorten(" ".join(text.split()), 50)
                print(printable(f"{language}/{page}.po  {start}  ({'; '.join(problems)})"))
    for page in pages.keys() - english.keys():
        print(f"{language}/{page}.po has no lesson any more, and can be deleted.")
    total = sum(map(len, english.values()))
    print(f"{NAMES[language]}: {total - to_do} of {total} entries are translated.")
    return 1 if to_do else 0
