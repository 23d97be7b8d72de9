"""The exported site and its slides, in Chromium."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
from urllib.parse import unquote, urldefrag

import pytest
from support.chromium import Axe, browser, expect, page  # noqa: F401
from support.course import NOTEBOOKS, copy_course, course_command
from support.jupyterlab import Lab, running_lab
from support.loopback import Loopback, polite_model
from support.site_lesson import slide_faults, write_awkward_lesson

from helpers.commands.translation.languages import available

pytestmark = pytest.mark.heavy

TRANSLATED = [code for code in available() if code != "en"]
TAUGHT = [*(f"notebooks/{path.stem}" for path in NOTEBOOKS), "docs/cheat-sheet"]
SAMPLED = [TAUGHT[1], TAUGHT[3], TAUGHT[-1]]
DECKS = [*TAUGHT, "notebooks/99_mine", *(f"{c}/{deck}" for c in TRANSLATED for deck in SAMPLED)]
PHONE = {"width": 360, "height": 740}
BROKEN_WORDS = """() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\b\\w{2,24}\\b/g)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    if (range.getClientRects().length > 1) broken.push(word[0]);
  }
  return broken;
}"""
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = copy_course(tmp_path_factory.mktemp("site"))
    write_awkward_lesson(folder)
    course_command("site", "my site", cwd=folder, check=True)
    return folder / "my site"


def pages(site):
    return [path for path in sorted(site.rglob("*.html")) if ".slides" not in path.name]


def test_every_page_is_whole_fits_a_phone_and_loads_nothing_from_the_network(page, site):
    page.route("http*://**", lambda route: route.abort())
    page.set_viewport_size(PHONE)
    failed, places, links = [], {path.as_uri() for path in site.rglob("*.html")}, set()
    page.on("requestfailed", lambda request: failed.append(request.url))
    for path in pages(site):
        page.goto(path.as_uri())
        page.evaluate(f"{OPEN_ALL}; window.markScrollers?.()")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), path
        too_wide = page.locator("html, main *").evaluate_all(
            "all => all.filter(e => e.getBoundingClientRect().right > innerWidth + 1)"
            ".filter(e => !e.parentElement?.closest('.scrolls:not(.block)'))"
            ".filter(e => e.matches('img') || e.textContent.trim())"
            ".map(e => e.outerHTML.slice(0, 80))"
        )
        assert too_wide == [], path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        ids = page.locator("[id]").evaluate_all("all => all.map(element => element.id)")
        places |= {f"{path.as_uri()}#{id}" for id in ids}
        links |= set(page.locator("a").evaluate_all("all => all.map(a => a.href)"))
    local = {link for link in links if link.startswith("file:")}
    assert set(map(unquote, local)) - set(map(unquote, places)) == set()
    assert {urldefrag(link).url for link in local} == {p.as_uri() for p in site.rglob("*.html")}
    assert failed == []


@pytest.mark.parametrize("section", ["key-points", "Key-points"])
def test_a_link_to_a_section_jumps_whether_github_or_jupyter_wrote_it(page, site, section):
    page.goto(f"{(site / 'notebooks/03_tools.html').as_uri()}#{section}")
    expect(page.get_by_role("heading", name="Key points")).to_be_in_viewport()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing(page, site, theme):
    page.emulate_media(color_scheme=theme)
    found, options = {}, {"resultTypes": ["violations"]}
    if theme == "dark":
        options["runOnly"] = ["color-contrast", "link-in-text-block"]  # nothing else differs
    english = [path for path in pages(site) if path.relative_to(site).parts[0] not in TRANSLATED]
    samples = [*site.glob("*/index.html"), *site.glob("**/03_tools*.html")]
    for path in sorted({*english, *samples}):
        if path.stem != "99_mine":
            page.goto(path.as_uri())
            page.evaluate(OPEN_ALL)
            for fault in Axe().run(page, options=options).response["violations"]:
                for node in fault["nodes"]:
                    # axe takes any named <section> for a landmark, whatever role it is given.
                    if fault["id"] != "landmark-unique" or "<section role=" not in node["html"]:
                        found[path.name, fault["id"]] = node["html"][:100], node["failureSummary"]
    assert found == {}


def test_a_page_shows_conversations_and_saved_views(page, site):
    page.goto((site / "notebooks/06_build_an_assistant.html").as_uri())
    expect(page.get_by_text("Run this cell for a chat window")).to_be_visible()
    expect(page.get_by_text("Model asks for call 1").first).to_be_attached()  # perhaps in a step


@pytest.mark.parametrize("deck", DECKS)
def test_no_slide_is_clipped_or_too_small_to_project(page, site, deck):
    page.goto((site / f"{deck}.slides.html").as_uri())
    assert slide_faults(page) == []


@pytest.mark.parametrize(
    ("style", "fault"),
    [("pre { white-space: pre !important }", "never in view"), ("p { font-size: 14px }", "14px")],
)
def test_a_bad_slide_would_be_noticed(page, site, style, fault):
    page.goto((site / "notebooks/99_mine.slides.html").as_uri())
    page.add_style_tag(content=style)
    assert any(found.startswith(fault) for found in slide_faults(page))


def test_slides_step_from_the_title_to_the_key_points_and_keep_their_place(page, site):
    page.goto((site / "notebooks/03_tools.slides.html").as_uri())
    expect(page.locator("section.current")).to_contain_text("03 · ")
    page.keyboard.press("Space")
    page.get_by_role("button", name="Next slide").click()
    page.reload()
    expect(page.locator("footer output")).to_contain_text("3 / ")
    page.keyboard.press("End")
    page.set_viewport_size({"width": 1024, "height": 768})
    expect(page.locator("section.current")).to_contain_text("Key points")


def test_the_keys_work_as_in_other_slide_shows(page, site):
    page.goto((site / "notebooks/03_tools.slides.html").as_uri())
    number, press = page.locator("footer output"), page.keyboard.press
    page.get_by_role("button", name="Next slide").click()
    for key in ("Space", "Shift+Space"):
        press(key)
    expect(number).to_contain_text("2 / ")

    while not page.locator("section.current summary[tabindex='0']", has_text="Hint").count():
        press("ArrowRight")
    hint = page.locator("section.current .folded details").first
    hint.locator("summary").focus()
    press("Space")
    expect(hint).to_have_attribute("open", "")
    page.wait_for_function("history.state.opened.length")
    expect(hint).to_be_in_viewport()
    page.locator("section.current .folded summary").nth(1).evaluate("solution => solution.click()")
    page.wait_for_function("history.state.opened.length === 2")
    before = number.inner_text()
    for key in ["Tab"] * 3 + ["Shift+Tab"] * 4:
        press(key)
    expect(number).to_have_text(before)
    page.reload()
    expect(number).to_have_text(before)

    page.get_by_role("link", name="Español").click()
    expect(page.locator("section.current")).to_contain_text('check("03.')
    press("End")
    page.locator("section.current a[href^='04_']").first.click()
    expect(page.locator("section.current")).to_contain_text("04 · ")


def test_a_phone_can_read_a_lesson_and_change_its_language_in_place(page, site):
    page.set_viewport_size(PHONE)
    page.goto((site / "notebooks/03_tools.html").as_uri())
    diagram = page.locator("img[src$='.svg']").first
    natural = diagram.evaluate("image => image.naturalWidth")
    assert diagram.bounding_box()["width"] > 0.85 * natural
    diagram.click(position={"x": 20, "y": 20})
    assert diagram.bounding_box()["width"] < PHONE["width"]
    for name in ("docs/authors/recordings.html", "docs/installing.html", "notebooks/03_tools.html"):
        page.goto((site / name).as_uri())
        assert page.evaluate(BROKEN_WORDS) == [], name

    exercise = page.locator(".block.code", has_text='check("03.').last
    exercise.evaluate("block => block.scrollIntoView()")
    page.get_by_role("link", name="日本語").click()
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    expect(exercise).to_be_in_viewport()


def test_a_rehearsal_in_jupyterlab_stays_off_the_site(page, course, tmp_path):
    for path in {*course.glob("notebooks/*.ipynb")} - {course / "notebooks/03_tools.ipynb"}:
        path.unlink()
    question = [{"role": "user", "content": "Did Kim fail the term?"}]
    asks = f"lesson.client.chat.completions.create(model=lesson.model, messages={question})"
    with running_lab(course, tmp_path / "home") as server, Loopback(polite_model) as model:
        lab = Lab(server, course, page)
        lab.set_mode("explore", model)
        lab.open("03_tools")
        lab.save()
        assert "changed since" not in course_command("site", "site", cwd=course)[1]

        lab.run("connect(")
        page.keyboard.press("b")
        page.keyboard.press("Enter")
        page.keyboard.insert_text(f"print({asks}); 1 / 0")
        page.keyboard.press("Control+Enter")
        expect(lab.output("Did Kim")).to_contain_text("ZeroDivisionError")
        lab.save()
    private = ["Did Kim", "ZeroDivisionError", model.url.removeprefix("http://")]
    saved = (course / "notebooks/03_tools.ipynb").read_text("utf-8")
    assert all(text in saved for text in private)

    assert "left out: 03_tools." in course_command("site", "site", cwd=course)[1]
    published = "".join(path.read_text("utf-8") for path in course.glob("site/**/03_tools*.html"))
    assert "Key points" in published
    assert not any(text in published for text in private)
