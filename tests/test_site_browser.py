"""The exported site and its slides, in Chromium."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import pytest
from chromium import browser, expect, page  # noqa: F401
from support import LESSONS, copy_course, course_command

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = copy_course(tmp_path_factory.mktemp("site"))
    course_command("site", "my site", cwd=folder, check=True)
    return folder / "my site"


def test_every_page_is_whole_and_loads_nothing_from_the_network(page, site):
    page.route("http*://**", lambda route: route.abort())
    asked, failed = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("requestfailed", lambda request: failed.append(request.url))
    page.goto((site / "index.html").as_uri())
    links = page.locator("a").evaluate_all("links => links.map(a => a.href)")
    assert {path.stem for path in LESSONS} <= {link.split("/")[-1][:-5] for link in links}
    for link in links:
        page.goto(link)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), link
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), link
        local = page.locator("a").evaluate_all("all => all.map(a => a.href.split('#')[0])")
        assert {url for url in local if url.startswith("file:")} <= {
            *links,
            (site / "index.html").as_uri(),
        }
    assert failed == [] and all(url.startswith(("file:", "data:")) for url in asked)


def test_a_page_shows_conversations_and_stand_ins(page, site):
    page.goto((site / "notebooks/06_build_an_assistant.html").as_uri())
    expect(page.get_by_text("Run this cell for a chat window")).to_be_visible()
    expect(page.get_by_text("Model asks for call 1").first).to_be_visible()


@pytest.mark.parametrize("lesson", LESSONS[1:5], ids=lambda path: path.stem)
def test_slides_step_from_the_title_to_the_key_points(page, site, lesson):
    page.goto((site / f"notebooks/{lesson.stem}.slides.html").as_uri())
    expect(page.locator("section:visible")).to_contain_text(f"{lesson.name[:2]} · ")
    page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_contain_text("2 / ")
    page.keyboard.press("End")
    expect(page.locator("section:visible")).to_contain_text("Key points")
