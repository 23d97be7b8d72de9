"""Figures on the site's pages and slides, with no Python running. In Chromium."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import pytest
from nbformat.v4 import new_markdown_cell
from support.chromium import Axe, browser, expect, page  # noqa: F401
from support.course import copy_course, course_command
from support.site_lesson import CONVERSATION, showing, slide_faults, write_lesson

from helpers.teaching.views import panel, table
from helpers.teaching.walkthrough import step_through
from helpers.teaching.widgets import picker, stepper, switches

pytestmark = pytest.mark.heavy

PAGE, SLIDES = "notebooks/00_figures.html", "notebooks/00_figures.slides.html"
PHONE = {"width": 375, "height": 667}
on_both = pytest.mark.parametrize("name", [PAGE, SLIDES])
everywhere = pytest.mark.parametrize("name", ["index.html", PAGE, SLIDES])


def view(name, lines=()):
    return panel(f"View {name}", lines, "blue")


def figures():
    tall = view("tall", [f"line {number}" for number in range(80)])
    wide = table([{f"column_{n}": "unbreakable" * 2 for n in range(9)}])
    inner = {"Cold": view("cold"), "Hot": view("hot")}
    return {
        "Trip": step_through(CONVERSATION),
        "Steps": stepper([view(1), view(2), view(3)], "Steps"),
        "Tabs": picker({"Short": view("short"), "Tall": tall, "Wide": wide}, "Tabs"),
        "Nested": picker({"Wine": view("wine"), "Tea": picker(inner, "Tea")}, "Nested"),
        "Switches": switches(["a", "b"], lambda on: view("+".join(sorted(on)) or 0), "Switches"),
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = copy_course(tmp_path_factory.mktemp("figures"))
    for path in [*folder.glob("notebooks/*.ipynb"), *folder.glob("docs/**/*.md")]:
        path.unlink()
    cells = [new_markdown_cell("# 00 · Figures\n\n**What moves?**")]
    for title, figure in figures().items():
        cells += [new_markdown_cell(f"## {title}"), showing("text/html", figure._repr_html_())]
    write_lesson(folder, [*cells, new_markdown_cell("## The end")], "00_figures")
    course_command("site", "site", cwd=folder, check=True)
    return folder / "site"


def reach(page, site, name, title):
    """Go to a figure's heading, and from there to its first control by keyboard alone."""
    page.goto(f"{(site / name).as_uri()}#{title.lower()}")
    if name == SLIDES:
        page.keyboard.press("ArrowRight")
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.locator(".course-controls :focus").count():
            return page.locator(".output > div:has(:focus)")
    raise AssertionError("Tab does not reach the figure")


def shown(page):
    return page.locator(".output:has(:focus) b:visible", has_text="View").all_inner_texts()


@on_both
@pytest.mark.parametrize(
    ("title", "moves"),
    [
        ("Steps", "Enter 1, Tab 1, Space 2, Enter 3, Enter 3, ArrowLeft 2, Home 1, End 3"),
        ("Steps", "Tab 1, Tab 1, ArrowRight 2, ArrowUp 3, ArrowDown 2, Home 1"),
        ("Tabs", "ArrowRight tall, Home short, ArrowLeft, ArrowRight short, End, Space"),
        ("Nested", "ArrowRight cold, Tab cold, ArrowRight hot, Shift+Tab hot, ArrowLeft wine"),
        ("Switches", "Space a, Tab a, Space a+b, ArrowRight a+b, Shift+Tab a+b, Space b"),
    ],
)
def test_the_keys_work_a_figure_and_do_not_turn_the_slide(page, site, name, title, moves):
    reach(page, site, name, title)
    address = page.url
    for key, *views in map(str.split, moves.split(", ")):
        page.keyboard.press(key)
        assert (shown(page), page.url) == ([f"View {one}" for one in views], address), key


@everywhere
@pytest.mark.parametrize(("language", "words"), [("", "Next"), ("es/", "Siguiente")])
def test_the_mouse_steps_through_a_conversation(page, site, name, language, words):
    page.goto(f"{(site / (language + name)).as_uri()}#trip")
    if name == SLIDES:
        page.keyboard.press("ArrowRight")
    figure = page.locator("course-figure").first
    for _ in range(4):
        expect(figure.get_by_text("It is 9 degrees.")).to_be_hidden()
        figure.get_by_role("button", name=words).click()
    expect(figure.get_by_text("It is 9 degrees.")).to_be_visible()


@pytest.mark.parametrize("way_out", [["Escape", "ArrowRight"], ["PageDown"]])
def test_a_tall_view_scrolls_on_its_slide_and_the_show_goes_on(page, site, way_out):
    stage = reach(page, site, SLIDES, "Tabs")
    number = page.locator("footer output").inner_text()
    page.keyboard.press("ArrowRight")
    assert stage.evaluate("stage => stage.getClientRects().length") == 1
    page.keyboard.press("ArrowDown")
    page.wait_for_function("document.querySelector('.stage:has(:focus)').scrollTop > 0")
    stage.evaluate("stage => stage.scrollTo(0, stage.scrollHeight)")
    for part in (page.get_by_text("line 79"), page.get_by_role("tab", name="Tall")):
        expect(part).to_be_in_viewport(ratio=0.9)
    expect(page.locator("footer output")).to_have_text(number)
    for key in way_out:
        page.keyboard.press(key)
    expect(page.locator("#topic")).to_have_text("Nested")


def test_tab_does_not_reach_a_figure_on_the_next_slide(page, site):
    page.goto(f"{(site / SLIDES).as_uri()}#steps")
    for _ in range(10):
        page.keyboard.press("Tab")
        expect(page.locator(".output :focus")).to_have_count(0)
    assert slide_faults(page) == []


def each_view(page, site, name):
    """Show the first figure's steps, and then each tab of the others."""
    for title in ["Trip"] if name == "index.html" else ["Trip", "Tabs", "Nested", "Switches"]:
        page.goto(f"{(site / name).as_uri()}#{title.lower()}")
        if name == SLIDES:
            expect(page.locator("#topic")).to_have_text(title)
            page.locator("#next").click()
        figure = page.locator("course-figure:not(course-figure *)").nth([*figures()].index(title))
        controls = figure.locator("> .course-controls").locator(".course-next, [role=tab], label")
        for control in controls.all() * (4 if title == "Trip" else 1):
            control.click()
            yield figure


@everywhere
def test_every_view_fits_a_phone(page, site, name):
    page.set_viewport_size(PHONE)
    for figure in each_view(page, site, name):
        box = figure.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]
        assert figure.evaluate("figure => figure.scrollWidth <= figure.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@everywhere
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_in_any_view(page, site, name, theme):
    page.emulate_media(color_scheme=theme)
    found = {}
    for _ in each_view(page, site, name):
        for fault in Axe().run(page).response["violations"]:
            found[fault["id"]] = fault["nodes"][0]["html"], fault["nodes"][0]["failureSummary"]
    found.pop("page-has-heading-one", None)  # a deck's title is on its first slide
    assert found == {}


@on_both
@pytest.mark.parametrize("medium", ["print", "no scripts"])
def test_on_paper_and_with_no_scripts_the_views_read_in_order(browser, site, name, medium):
    with browser.new_context(java_script_enabled=medium == "print") as context:
        page = context.new_page()
        page.goto((site / name).as_uri())
        page.emulate_media(media="print" if medium == "print" else "screen")
        views = page.locator("b:visible", has_text="View").all_inner_texts()
        text = page.locator("main").inner_text()
    assert "".join(views).replace("View", "") == " 1 2 3 short tall wine cold hot 0 b a a+b"
    assert "Step 5 of 5" in text
    assert text.count("Weather in Oslo?") == 1
    assert "Next" not in text
