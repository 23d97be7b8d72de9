"""The model's form by itself: what it accepts, what it goes on showing, and where a key goes."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import pytest
from support.chat_wire import KEY
from support.chromium import Axe, expect, page  # noqa: F401
from support.lite import browser, no_python, site  # noqa: F401
from support.lite_models import StandIn, asked, submit  # noqa: F401

pytestmark = pytest.mark.heavy


@pytest.fixture
def new_form(page, site, asked):
    page.goto(f"{site.url}/index.html")

    def add():
        script = f"import('{site.url}/lite/extensions/course/form.mjs')"
        page.evaluate(f"{script}.then((made) => document.body.append(made.modelForm()))")
        return (forms := page.locator(".course-model")).nth(forms.count() - 1)

    return add


def assert_shows(form, **fields):
    for name, value in fields.items():
        expect(form.locator(f"[name={name}]")).to_have_value(value)


def test_a_key_pasted_into_a_new_form_has_nowhere_to_go(new_form, asked):
    form = new_form()
    assert_shows(form, address="")
    before = len(asked)
    submit(form, key=KEY)
    assert asked[before:] == []


def test_every_form_shows_the_learners_own_settings_even_after_disconnect(new_form):
    earlier, form = new_form(), new_form()
    earlier.get_by_label("Server").select_option("OpenAI")
    earlier.get_by_label("Key").fill("meant-for-openai")
    with StandIn(key=KEY) as server:
        mine = {"address": f"{server.url}/v1", "model": "two", "timeout": "77"}
        submit(form, "Another server", key=KEY, **mine)
    for shown in (form, earlier, new_form()):
        assert_shows(shown, server="Another server", key="", **mine)
        expect(shown.get_by_label("Address", exact=True)).to_be_editable()
    found = Axe().run(form.page, context=".course-model:last-of-type")
    assert not found.violations_count, found.generate_report()

    form.get_by_role("button", name="Disconnect").press("Enter")
    expect(form.get_by_label("Server")).to_be_focused()
    for shown in (form, earlier, new_form()):
        assert_shows(shown, server="Another server", key="", **mine)


def test_after_a_teachers_link_the_form_has_the_sites_own_address(page, site, asked, no_python):
    page.route("**/v1/models", lambda route: route.fulfill(json={"data": [{"id": "ours"}]}))
    page.goto(f"{site.url}/lite/lab/index.html?path=notebooks/00_start_here.ipynb#key={KEY}")
    expect(form := page.locator(".jp-Cell .course-model")).to_contain_text("Connected to ours")
    form.get_by_role("button", name="Disconnect").click()
    assert_shows(form, server="This site's own model", address=f"{site.url}/v1", key="")


def test_an_edit_keeps_the_key_only_for_its_own_address(new_form):
    form = new_form()
    with StandIn(key=KEY) as first, StandIn(key=KEY) as second:
        submit(form, "Another server", address=f"{first.url}/v1", model="one", key=KEY)
        submit(form, address=f"{first.url}/v1/", model="two")
        expect(form).to_contain_text("Connected to two")

        for elsewhere in (f"{second.url}/v1", f"{first.url}/another/v1"):
            first.requests.clear()
            submit(form, address=elsewhere)
            expect(form.get_by_role("alert")).to_contain_text("Nothing was changed")
            assert not any(KEY in str(sent.headers) for sent in first.requests + second.requests)
        expect(form.get_by_role("status")).to_contain_text(f"{first.url}/v1")

        form.get_by_role("button", name="Disconnect").click()
        submit(form)
        expect(form.get_by_role("alert")).to_contain_text("needs a key")


def test_a_model_is_checked_against_the_servers_list(new_form):
    form = new_form()
    many = [*(f"whisper-{number}" for number in range(40)), "gpt-6-luna"]
    with StandIn() as server:
        for server.models, name, base, words in [
            (many, "gpt-6-lnua", "", "no model of that name. It has gpt-6-luna, whisper"),
            (many, "GPT-6-Luna", "", "It has gpt-6-luna, whisper"),
            (many, "", "", "Give the name"),
            (many, "deployed", "gpt-6-lnua", "It has gpt-6-luna"),
            (["qwen3:4b"], "qwen3", "", "It has qwen3:4b."),
            ([], "qwen3", "", "no models yet"),
            (403, "", "", "Give the name"),
            (many, "deployed", "gpt-6-luna", "Connected to deployed"),
            (["llama3:latest", "other"], "llama3", "", "Connected to llama3"),
            (["models/gemini", "other"], "gemini", "", "Connected to gemini"),
            (["only"], "", "", "Connected to only"),
            (403, "unlisted", "", "Connected to unlisted"),
        ]:
            submit(form, "Another server", address=f"{server.url}/v1", model=name, base=base)
            expect(form).to_contain_text(words)
