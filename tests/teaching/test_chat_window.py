from unittest.mock import Mock

import pytest
from support.chat_wire import reply
from support.course import LESSONS, run_lesson

from helpers import Assistant, AsyncAssistant, CourseError, Tool, connect
from helpers.teaching.approvals import Approvals
from helpers.teaching.chat import ChatWindow
from helpers.testing import FakeModel, call, http_error

STORE = "06_build_an_assistant"


@pytest.fixture(autouse=True)
def quick_reader(monkeypatch):
    monkeypatch.setattr("helpers.teaching.approvals.READING_TIME", 0)


def buttons(window):
    match window.offers.children:
        case [Approvals() as approvals]:
            return [b for pair in approvals.buttons.values() for b in pair if not b.disabled]
    return window.offers.children


def offers(window):
    return [button.description for button in buttons(window)]


def press(window, words):
    button = buttons(window)[offers(window).index(words)]
    button.click()
    button.click()  # an impatient second click


def send(window, text):
    window.entry.value = text
    window.box.button.click()


def takes_typing(window):
    return window.box in window.controls.children and not window.entry.disabled


def scripted_window(script, *tools, **options):
    model = FakeModel(script)
    return ChatWindow(lambda: Assistant(model.client, "m", tools, **options), connect(STORE))


def order_tool(orders, **options):
    def order(bottles: int):
        orders.append(bottles)

    return Tool.from_function(order, **options)


@pytest.mark.parametrize("number, maker, endings", [(6, "new_assistant", 2), (8, "open_till", 2)])
def test_every_order_of_clicks_that_a_lesson_offers_is_recorded(number, maker, endings):
    names = run_lesson(LESSONS[number])
    window = ChatWindow(names[maker], names["lesson"])
    paths, ended = [[]], 0
    while paths:
        path = paths.pop()
        window.start_over()
        for words in path:
            press(window, words)
        assert "No answer" not in window.page.value
        assert not takes_typing(window)
        questions = [words for words in path if words not in ("Approve", "Decline")]
        assert window.page.value.count("<b>User</b>") == len(questions)
        paths += [[*path, words] for words in offers(window)]
        ended += not offers(window)
    assert ended == endings


def test_a_draft_is_not_sent_until_send_is_pressed(server):
    window = scripted_window(["Buenas"])
    window.entry.value = "Hola"  # which is all that a click elsewhere does
    assert window.assistant.messages == []
    window.box.button.click()
    window.box.button.click()
    assert [m["content"] for m in window.assistant.messages] == ["Hola", "Buenas"]
    assert window.entry.value == ""


def raising(error):
    def step(body):
        raise error

    return step


@pytest.mark.parametrize(
    "failure, cause",
    [(http_error(500, "Out of coal."), "Out of coal."), (raising(KeyboardInterrupt), "stopped it")],
)
def test_a_failure_keeps_the_question_and_can_be_tried_again(server, failure, cause):
    window = scripted_window([failure, "Buenas"])
    send(window, "Hola")
    assert cause in window.page.value
    assert "Waiting" not in window.page.value
    assert "Hola" in window.page.value
    assert window.entry.value == "Hola"
    press(window, "Try again")
    assert [m["content"] for m in window.assistant.messages] == ["Hola", "Buenas"]
    assert window.entry.value == ""


def test_a_bug_in_the_learners_code_is_named(server):
    tool = order_tool([], needs_approval=True)
    window = scripted_window([call("order", bottles=1), "Sorry."], tool, approve=lambda name: True)
    send(window, "One, please")
    assert "TypeError" in window.page.value
    assert "TypeError" not in window.assistant.save()


def test_trying_again_does_not_repeat_a_call_that_ran(server):
    orders = []
    script = [call("order", bottles=2), http_error(500), "Ordered."]
    window = scripted_window(script, order_tool(orders))
    send(window, "Two, please")
    press(window, "Try again")
    assert orders == [2]
    assert "Ordered." in window.page.value
    assert window.page.value.count("<b>User</b>") == 1


def test_each_waiting_call_gets_a_decision_of_its_own(server):
    orders = []
    script = [[call("order", bottles=24), call("order", bottles=2)], http_error(500), "Done."]
    tool = order_tool(orders, needs_approval=True)
    window = scripted_window(script, tool, pause_for_approval=True)
    send(window, "Two, please")
    assert offers(window) == ["Approve", "Decline"] * 2
    assert not takes_typing(window)
    press(window, "Decline")
    assert orders == []
    press(window, "Approve")
    press(window, "Try again")
    assert orders == [2]
    assert "Done." in window.page.value
    assert takes_typing(window)


def test_a_click_before_a_call_could_be_read_approves_nothing(server, monkeypatch):
    def click_while_it_waits(seconds):
        for approve, _ in window.offers.children[0].buttons.values():
            approve.click()

    orders = []
    tool = order_tool(orders, needs_approval=True)
    window = scripted_window([call("order", bottles=1)], tool, pause_for_approval=True)
    monkeypatch.setattr("helpers.teaching.approvals.time", Mock(sleep=click_while_it_waits))
    send(window, "One, please")
    assert orders == []
    assert offers(window) == ["Approve", "Decline"]


def test_typing_is_locked_during_an_answer_and_never_decides(server):
    def ordering(body):
        locked.append(window.entry.disabled and window.restart.disabled)
        return call("order", bottles=1)

    locked, tool = [], order_tool([], needs_approval=True)
    window = scripted_window([ordering], tool, pause_for_approval=True)
    send(window, "One, please")
    send(window, "thanks")  # it was on its way already
    assert locked == [True]
    assert window.assistant.pending
    assert window.entry.value == "thanks"


def test_a_full_context_can_be_cleared(server):
    full = http_error(400, "This model's maximum context length is 4 tokens.")
    window = scripted_window(["One.", full, "Two."])
    send(window, "1")
    send(window, "2")
    press(window, "Forget the oldest turns, and try again")
    assert [m["content"] for m in window.assistant.messages] == ["2", "Two."]


def test_start_over_says_why_it_has_nothing_to_offer():
    names = run_lesson(LESSONS[6])
    window = ChatWindow(names["new_assistant"], names["lesson"])
    names["SYSTEM"] = "Answer in verse."
    window.restart.click()
    assert "no answers for this system message" in window.page.value
    del names["SYSTEM"]
    window.restart.click()
    assert "NameError" in window.page.value


def test_the_window_follows_a_later_connect(server, monkeypatch):
    first = connect(STORE)
    window = ChatWindow(lambda: Assistant(first.client, first.model), first)
    monkeypatch.setenv("COURSE_MODE", "replay")
    connect(STORE)
    send(window, "Hola")
    assert server.requests == []
    assert not takes_typing(window)


def test_in_explore_mode_the_window_says_where_each_answer_came_from(server, monkeypatch, capsys):
    with monkeypatch.context() as replay:
        replay.setenv("COURSE_MODE", "replay")
        names = run_lesson(LESSONS[6])
    monkeypatch.setenv("COURSE_MODE", "explore")
    names["lesson"] = connect(STORE)
    window = ChatWindow(names["new_assistant"], names["lesson"])
    server.answer = lambda request: reply("No sake.")
    capsys.readouterr()
    press(window, "Do you sell gin?")
    assert server.requests == []
    assert "Replayed" in window.page.value
    send(window, "And sake?")
    assert "No sake." in window.page.value
    assert "Live: " in window.page.value
    assert capsys.readouterr().out == ""


def test_an_async_assistant_is_refused_at_once():
    lesson = connect(STORE)
    with pytest.raises(CourseError, match="returns a new Assistant"):
        ChatWindow(lambda: AsyncAssistant(lesson.async_client, lesson.model), lesson)
