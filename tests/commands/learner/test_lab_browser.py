"""JupyterLab, in Chromium. One server serves every test."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import itertools
import re
import shutil
import threading

import pytest
from support.chat_wire import call, reply
from support.chromium import browser, expect, page  # noqa: F401
from support.course import ROOT, copy_course
from support.jupyterlab import Lab, running_lab
from support.loopback import Loopback

pytestmark = pytest.mark.heavy

CONNECT = "from helpers import Assistant, connect\nlesson = connect('09_streaming')"
CHAT = (
    "from helpers.teaching.chat import ChatWindow\n"
    "ChatWindow(lambda: Assistant(lesson.client, lesson.model), lesson)"
)
CASHIER = """from helpers import Tool
from helpers.teaching.chat import ChatWindow
def order(bottles: int): return bottles
tools = [Tool.from_function(order, needs_approval=True)]
ChatWindow(lambda: Assistant(lesson.client, "m", tools, pause_for_approval=True), lesson)"""


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    course = copy_course(tmp_path_factory.mktemp("my course"))
    with running_lab(course, tmp_path_factory.mktemp("jupyter")) as server:
        yield server, course


@pytest.fixture
def lab(shared_lab, page):
    lab = Lab(*shared_lab, page)
    yield lab
    page.close()
    lab.shut_down_kernels()
    (lab.course / ".env").unlink(missing_ok=True)
    shutil.rmtree(lab.course / "progress", ignore_errors=True)


@pytest.fixture
def model():
    """A server that says back what it was asked, until a test gives it another answer."""
    with Loopback(lambda request: reply(f"You said {last_words(request)}")) as server:
        yield server


def last_words(request):
    return request.body["messages"][-1]["content"]


def test_lab_opens_on_lesson_00_with_its_diagram_and_a_readable_manual(page, lab):
    lab.visit()
    expect(page.get_by_role("heading", name="00 · Start here")).to_be_visible()
    expect(page.locator(".jp-Notebook img").first).to_have_js_property("naturalWidth", 880)
    page.get_by_role("link", name="cheat sheet").first.click()
    expect(page.get_by_role("heading", name="Which technique")).to_be_visible()


def test_an_edit_in_replay_is_explained(lab):
    lab.open_lesson("09_streaming")
    lab.run_all()
    lab.run("text_chunks = ", "text_chunks = chunks_for('Name a mountain.')")
    miss = lab.output("text_chunks = ")
    expect(miss).to_contain_text(re.compile("What can be asked here.*Greet a customer", re.S))
    expect(miss).to_contain_text("lab --model")
    expect(miss).not_to_contain_text("differs")

    other_model = "Assistant(lesson.client, 'gpt-6-sol', [weather]).ask(QUESTION, stream=True)"
    lab.run("text_chunks = ", other_model)
    expect(lab.output("gpt-6-sol")).to_contain_text("not gpt-6-sol")


def test_the_chat_has_one_handler_however_often_its_cell_is_run(lab):
    lab.open_lesson("06_build_an_assistant")
    lab.run_all()
    chat = lab.output("ChatWindow(new_assistant")
    for _ in range(2):
        for turns, question in enumerate(["Do you sell gin?", "Which one is cheaper?"], 1):
            chat.get_by_role("button", name=question).click()
            expect(chat.locator("b", has_text="User")).to_have_count(turns)
            expect(chat).to_contain_text("Tokens so far")
        expect(chat).to_contain_text("No more questions")
        expect(chat.locator("b", has_text="Result of call 1")).to_have_count(1)
        lab.run("ChatWindow(new_assistant")
        expect(chat).to_contain_text("Pick a question")
    expect(lab.errors).to_have_count(0)


def test_only_enter_or_send_sends_and_the_chat_follows_the_banner(page, lab, model):
    lab.set_mode("explore", model)
    lab.run_new("typing", CONNECT, CHAT)
    chat, entry = lab.output("ChatWindow"), page.get_by_placeholder("Ask anything")
    entry.press_sequentially("a draft")
    page.get_by_role("heading", name="A lesson").click()
    entry.click()
    entry.press("End")
    entry.press_sequentially(", finished\n")
    expect(chat).to_contain_text("You said a draft, finished")
    expect(chat).to_contain_text("Live: a new reply")
    entry.fill("by button")
    chat.get_by_role("button", name="Send").click()
    expect(chat).to_contain_text("You said by button")
    assert list(map(last_words, model.requests)) == ["a draft, finished", "by button"]

    lab.set_mode("replay", model)
    lab.run("connect(")
    expect(lab.output("connect(")).to_contain_text("Replay: no key")
    expect(chat).to_contain_text("Nothing to ask")
    expect(entry).to_have_count(0)


def test_the_chat_goes_on_after_stop_and_after_a_failure(page, lab, model):
    echo, arrived, stopped = model.answer, threading.Event(), threading.Event()

    def hang(request):
        arrived.set()
        stopped.wait(90)
        return echo(request)

    model.answer = hang
    lab.set_mode("live", model)
    lab.run_new("stopping", CONNECT, CHAT)
    chat, entry = lab.output("ChatWindow"), page.get_by_placeholder("Ask anything")
    entry.press_sequentially("Hola\n")
    expect(chat).to_contain_text("Waiting for the model")
    assert arrived.wait(90)
    lab.menu("Kernel", "Interrupt Kernel")
    expect(chat).to_contain_text("You stopped it")
    expect(entry).to_have_value("Hola")
    stopped.set()

    model.answer = lambda request: (401, {})
    chat.get_by_role("button", name="Try again").click()
    expect(chat).to_contain_text("401")
    model.answer = echo
    chat.get_by_role("button", name="Try again").click()
    expect(chat).to_contain_text("You said Hola")
    expect(chat.locator("b", has_text="User")).to_have_count(1)


def test_an_order_can_be_declined_or_approved_in_replay(lab):
    lab.open_lesson("08_tools_that_act")
    lab.run_all()
    chat = lab.output("ChatWindow(open_till")
    for decision, result in [("Decline", "Declined: the user"), ("Approve", '{"ordered"')]:
        chat.get_by_role("button", name="Please order one").click()
        expect(chat).to_contain_text("Allow place_order?")
        chat.get_by_role("button", name=decision).click()
        expect(chat).to_contain_text("Tokens so far")
        expect(chat).to_contain_text(result)
        expect(chat.get_by_role("cell", name="Whisky")).to_have_count(int(decision == "Approve"))
        chat.get_by_role("button", name="Start over").click()
    expect(lab.errors).to_have_count(0)


def test_no_stray_click_or_typing_decides_and_a_dead_window_says_so(page, lab, model):
    typed = threading.Event()

    def two_orders(request):
        typed.wait(90)
        orders = [call("order", f'{{"bottles": {n}}}', id=f"call_{n}") for n in (1, 24)]
        return reply(None, *orders) if len(model.requests) == 1 else reply("Done.")

    model.answer = two_orders
    lab.set_mode("live", model)
    lab.run_new("approving", CONNECT, CASHIER)
    chat, cells = lab.output("ChatWindow"), page.locator(".jp-Cell")
    entry = chat.get_by_role("textbox")
    entry.press_sequentially("One, please\n")
    expect(entry).to_be_disabled()
    before = cells.all_inner_texts()
    page.keyboard.type("thanks a lot, and add\nthird\n")  # nor may these act as shortcuts
    assert cells.all_inner_texts() == before
    typed.set()

    chat.get_by_role("button", name="Approve").first.click(trial=True)
    place = chat.get_by_role("button", name="Approve").first.bounding_box()
    for _ in range(3):
        page.mouse.click(place["x"] + 20, place["y"] + 10)
        expect(chat.get_by_role("button", name="Approved")).to_have_count(1)
    chat.get_by_role("button", name="Decline").last.click()
    expect(chat).to_contain_text("Done.")
    said = [message.get("content") for message in model.requests[-1].body["messages"]]
    assert said[:3] == ["One, please", None, "1"]
    assert "Declined" in said[3]
    assert len(said) == 4

    expect(chat.get_by_text("This window has stopped")).to_be_hidden()
    lab.menu("Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(chat.get_by_text("This window has stopped")).to_be_visible()


def test_the_gallery_is_coloured_by_outcome_and_works_with_no_kernel(page, lab):
    lab.open_lesson("07_when_calls_go_wrong")
    lab.run_all()
    # Jupyter trusts a notebook's scripts only if every output was made here.
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0)
    lab.save()
    lab.shut_down_kernels()
    lab.open("07_when_calls_go_wrong")
    gallery = lab.output("import gallery")
    for fault, shown, colour in [
        ("Unknown tool", "KeyError", "rgb(220, 38, 38)"),
        ("A call that ends in stop", "Every call has a result", "rgb(22, 163, 74)"),
        ("No call id", "The result has no id", "rgb(220, 38, 38)"),
    ]:
        gallery.get_by_role("tab", name=fault).click()
        verdict = gallery.get_by_role("tabpanel").locator("div", has_text=shown)
        expect(verdict).to_have_css("border-left-color", colour)


def test_a_figure_reads_in_order_until_it_is_run_and_then_takes_the_keys(page, lab):
    lab.open_lesson("00_start_here")
    figure = lab.output("step_through(")
    answer = figure.get_by_text("The whisky costs 44,990 pesos.", exact=True)
    expect(figure).to_contain_text("Run this cell")  # Jupyter strips an untrusted script
    expect(answer).to_be_visible()

    lab.run_all()
    expect(lab.output('progress("00")')).to_contain_text("0 of 1 passed")
    figure.get_by_role("button", name="Next").click()
    cells = page.locator(".jp-Cell").count()
    for key, step in [("Enter", 3), ("Space", 4), ("ArrowLeft", 3), ("Home", 1), ("End", 5)]:
        expect(answer).to_be_hidden()
        page.keyboard.press(key)
        expect(figure.locator(".course-controls output")).to_have_text(f"{step} / 5")
    expect(answer).to_be_visible()

    page.keyboard.press("Shift+Enter")  # which is still Jupyter's
    expect(page.locator(".jp-Cell.jp-mod-active")).to_contain_text("Look again at two steps")
    expect(page.locator(".jp-Cell")).to_have_count(cells)


def test_markup_in_a_reply_shows_as_text(page, lab, model):
    hostile = "<img src=x onerror=\"document.title='owned'\"> costs $5 or $6"
    script = itertools.cycle([reply(hostile, call(hostile, hostile)), reply(hostile)])
    model.answer = lambda request: next(script)
    lab.set_mode("live", model)
    asking = "from helpers.teaching import show\na = Assistant(lesson.client, 'm')\na.ask('Hi')"
    lab.run_new("hostile", CONNECT, f"{asking}\nshow(a.messages)", CHAT)
    page.get_by_placeholder("Ask anything").press_sequentially("Hi\n")
    expect(page.get_by_text("Tokens so far")).to_be_visible()
    for words in ("a.messages", "ChatWindow"):
        expect(lab.output(words).get_by_text(hostile, exact=True)).to_have_count(2)
    assert page.locator(".jp-OutputArea img, .jp-OutputArea mjx-container").count() == 0


def test_a_score_is_true_or_says_that_it_is_a_saved_copy(page, lab):
    score = page.locator(".course-score-09:visible b")
    saved_copy = page.locator(".course-saved-copy:visible")

    def expect_live(passes):
        expect(score).to_have_text([re.compile(rf"^{passes} of \d+ passed$")])
        expect(saved_copy).to_have_count(0)

    def solve(number):
        solution = page.locator("details", has_text="Solution").nth(number - 1).locator("pre")
        lab.run(f'check("09.{number}"', solution.text_content())

    def reload():
        lab.save()
        page.reload()
        lab.wait_for_the_kernel()

    lab.open_lesson("09_streaming")
    lab.run_all()
    expect_live(0)
    solve(1)
    expect_live(1)
    lab.menu("Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    reload()
    lab.run("connect(")
    solve(2)  # this kernel has never drawn the score
    expect_live(2)
    reload()
    expect_live(2)

    page.locator(".jp-DirListing-item", has_text="00_start_here").dblclick()
    expect(page.get_by_role("heading", name="00 · Start here")).to_be_visible()
    expect(saved_copy).to_have_count(1)  # as it was shipped
    lab.wait_for_the_kernel()
    lab.run('progress("00")', "from helpers.teaching import progress; progress()")
    expect_live(2)
    page.locator(".lm-TabBar-tab", has_text="09_streaming").click()
    solve(3)
    expect_live(3)
    page.locator(".lm-TabBar-tab", has_text="00_start_here").click()
    expect_live(3)

    page.route("**/api/contents/?no_track*", lambda route: route.abort())
    expect(saved_copy).to_have_count(1)
    page.unroute_all()
    shutil.rmtree(lab.course / "progress")
    expect_live(0)


def test_a_hint_opens_without_its_solution(page, lab):
    lab.open_lesson("09_streaming")
    page.get_by_text("Hint", exact=True).first.click()
    hint = page.locator(".jp-MarkdownCell", has_text="Look at the first table again")
    hint.locator("p").dblclick()
    expect(hint.locator(".cm-content")).to_contain_text("<summary>Hint")
    expect(hint).not_to_contain_text("def text_of")
    expect(page.locator("details", has_text="Solution").first.locator("pre")).to_be_hidden()


def test_the_lessons_commands_work_in_the_terminal_and_fresh_works_after_duplicate(page, lab):
    # The real start.py would install the course again. What matters here is that it is found.
    (lab.course / "start.py").write_text("open('started', 'w')")
    lab.open_lesson("03_tools")
    page.locator(".jp-DirListing-item", has_text="03_tools.ipynb").click(button="right")
    page.locator(".lm-Menu").get_by_text("Duplicate", exact=True).click()
    expect(page.locator(".jp-DirListing-item", has_text="03_tools-Copy1")).to_be_visible()

    page.get_by_role("menuitem", name="File", exact=True).click()
    page.locator(".lm-Menu").get_by_text("New", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Terminal", exact=True).click()
    expect(page.locator(".lm-TabBar-tab", has_text=re.compile("Terminal|@"))).to_be_visible()
    page.locator(".xterm-screen").click()
    page.keyboard.type("python3 start.py && course fresh 3; exit\n")
    expect(page.locator(".xterm-screen")).to_have_count(0)
    assert (lab.course / "started").exists()
    (fresh,) = lab.course.glob("notebooks/03_tools*fresh*.ipynb")
    assert fresh.read_bytes() == (ROOT / "notebooks/03_tools.ipynb").read_bytes()


def test_the_course_command_works_in_a_cell(lab):
    lab.run_new("scratch_fresh", "!course fresh 16")
    expect(lab.output("course fresh 16")).to_contain_text("16_capstone")
    assert list(lab.course.glob("notebooks/16_capstone*fresh*.ipynb"))


def test_one_failed_request_costs_lesson_11_only_that_reply(lab, model):
    advice = '{"message": "Rest.", "medicines": null}'

    def answer(request):
        if len(model.requests) == 20:
            return 400, {"error": {"message": "Out of coal."}}
        tools = request.body.get("tools")
        return reply(None, call(tools[0]["function"]["name"], advice)) if tools else reply(advice)

    model.answer = answer
    lab.set_mode("live", model)
    lab.open_lesson("11_measure_it")
    lab.run_all()
    run, scores = lab.output("collect(METHODS"), lab.output("MEASURES = ")
    expect(run).to_contain_text(re.compile("Out of coal.*143 of 144 replies are in", re.S))
    expect(scores).to_contain_text("35 of 36")
    expect(lab.output('progress("11")')).to_contain_text("passed")  # later cells make requests too

    model.requests.clear()
    lab.run("collect(METHODS")
    expect(run).to_contain_text("144 of 144 replies are in")
    assert len(model.requests) == 1
