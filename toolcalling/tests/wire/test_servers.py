"""Both assistants, over real HTTP, against stand-ins that keep each kind of server's own rules."""

import json
import re
from contextlib import ExitStack
from itertools import pairwise

import openai
import pytest
from pydantic import BaseModel
from support.chat_wire import assert_legal, call, chunk, events, reply
from support.drivers import DRIVERS, results
from support.loopback import Loopback
from support.responses_wire import called, response, said, thought

from toolcalling import Assistant, CourseError, Tool

DONE = reply("Done.")


def look(size: int = 1):
    return ["x" * size]


def asks(*sizes, id="aB3dE6gH9", **fields):
    calls = (call("look", json.dumps({"size": size}), id) for size in sizes)
    return reply(None, *calls, **fields)


@pytest.fixture(params=DRIVERS)
def meet(request):
    """An assistant on a server that has these rules, and gives these replies when they are kept."""
    driver = DRIVERS[request.param]
    sdk = openai.OpenAI if driver is Assistant else openai.AsyncOpenAI
    with ExitStack() as stack:

        def meet(rules, *script, **options):
            script = iter(script)
            server = stack.enter_context(Loopback(lambda r: rules(r.body) or next(script)))
            client = sdk(api_key="none", base_url=server.url, max_retries=0)
            return driver(client, "a-model", [Tool.from_function(look)], **options), server

        yield meet


def no_rules(body):
    return None


def mistral(body):
    def refusal(words):
        return 400, {"object": "error", "message": words, "type": "invalid_request_message_order"}

    for before, message in pairwise(body["messages"]):
        if (before["role"], message["role"]) == ("tool", "user"):
            return refusal("Unexpected role 'user' after role 'tool'")
        if message["role"] == "assistant" and not (message["content"] or "tool_calls" in message):
            return refusal("Assistant message must have either content or tool_calls")
        if not re.fullmatch(r"[A-Za-z0-9]{9}", message.get("tool_call_id", "123456789")):
            return refusal("Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
    if "stream_options" in body:
        return 422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}


def lm_studio(body):
    if any(message["content"] is None for message in body["messages"]):
        return 400, {"error": "Invalid 'content': 'content' field must be a string or an array."}


def gemini(body):
    for message in body["messages"]:
        if "tool_calls" in message and "extra_content" not in message["tool_calls"][0]:
            return 400, [{"error": {"message": "Function call is missing a thought_signature."}}]


def test_mistral_takes_a_question_after_max_steps(meet):
    assistant, server = meet(mistral, asks(1, 2), DONE, DONE, max_steps=1)
    assert assistant.ask("?").stop == "max_steps"
    assert assistant.ask("Well?").text == assistant.ask("And?").text == "Done."
    assert len(server.requests) == 4  # it is refused once, and remembers
    assert "".join(m["role"][0] for m in server.requests[-1].body["messages"]) == "uattauau"


@pytest.mark.parametrize("nothing", [None, "", "\n", []])
def test_mistral_takes_a_question_after_an_empty_reply(meet, nothing):
    assistant, server = meet(mistral, reply(nothing), DONE)
    assert assistant.ask("?").text.strip() == ""
    assert assistant.ask("Hello?").text == "Done."
    assert server.requests[1].body["messages"][1]["content"] == "(no answer)"


def test_mistral_streams_its_text_in_parts(meet):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Done."}]
    assistant, _ = meet(mistral, events(chunk("stop", content=parts)))
    assert assistant.ask("?", stream=True).text == "Done."


def test_lm_studio_gets_no_null_content_and_the_history_is_as_for_anyone(meet):
    assistant, server = meet(lm_studio, asks(1), asks(2), DONE)
    assert assistant.ask("?").text == "Done."
    assert results(assistant) == [["x"], ["xx"]]
    sent = [message["content"] for message in server.requests[-1].body["messages"]]
    assert sent == ["?", "", '["x"]', "", '["xx"]']
    assert len(server.requests) == 4
    assert assistant.messages[1]["content"] is None


@pytest.mark.parametrize("stream", [False, True])
def test_gemini_gets_its_signature_back_on_a_call_with_no_id(meet, stream):
    signed = call("look", "{}", "", extra_content={"google": {"thought_signature": "abc"}})
    script = [reply(None, signed, finish="stop"), DONE]
    if stream:
        script = [events(chunk("stop", **one["choices"][0]["message"])) for one in script]
    assistant, _ = meet(gemini, *script)
    assert assistant.ask("?", stream).text == "Done."
    assert results(assistant) == [["x"]]


@pytest.mark.parametrize("reason", ["", "function_call_filter: "])
def test_geminis_malformed_call_is_an_error_and_can_be_asked_again(meet, reason):
    assistant, _ = meet(gemini, reply(None, finish=f"{reason}MALFORMED_FUNCTION_CALL"), DONE)
    with pytest.raises(CourseError, match="Try again.*MALFORMED_FUNCTION_CALL"):
        assistant.ask("?")
    assert assistant.ask("?").text == "Done."
    assert len(assistant.messages) == 2


def test_openrouters_reasoning_goes_back_in_whole_blocks(meet):
    thought = {"type": "reasoning.text", "format": "f", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0}
    pieces = [
        {**thought, "text": "Let me ", "signature": None},
        {**thought, "text": "look."},
        {**thought, "signature": "signed"},
        {**thought, "text": "Again."},
        {**thought, "text": "Apart.", "index": 1},
        {**sealed, "data": "AA", "id": "a"},
        {**sealed, "data": "BB", "id": "b"},
        {**sealed, "data": "CC"},
    ]
    chunks = [chunk(reasoning_details=[piece]) for piece in pieces]
    first = events(*chunks, chunk("tool_calls", tool_calls=[call("look")]))
    assistant, server = meet(no_rules, first, events(chunk(content="Done.")))
    assistant.ask("?", stream=True)
    whole = {**thought, "text": "Let me look.", "signature": "signed"}
    assert server.requests[1].body["messages"][1]["reasoning_details"] == [whole, *pieces[3:]]


OVERFLOWS = {
    "OpenAI": (400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}}),
    "llama.cpp": (400, {"error": {"message": "No.", "type": "exceed_context_size_error"}}),
    "Gemini": (400, [{"error": {"message": "The input token count (9) exceeds the maximum."}}]),
    "Mistral": (400, {"message": "Prompt contains 9 tokens, too large for model"}),
    "with status 200": (200, {"error": {"message": "Full.", "code": "context_length_exceeded"}}),
}


@pytest.fixture(params=OVERFLOWS)
def small_context(request):
    return lambda body: len(json.dumps(body["messages"])) > 3000 and OVERFLOWS[request.param]


def test_a_result_that_does_not_fit_becomes_an_error_and_the_rest_are_kept(meet, small_context):
    assistant, _ = meet(small_context, asks(4000, 500, 5000), DONE, DONE)
    assert assistant.ask("?").text == assistant.ask("And?").text == "Done."
    big, small, bigger = results(assistant)
    assert small == ["x" * 500]
    assert big == bigger
    assert "The tool ran" in big["error"]
    assert "ask for less" in big["error"]


def test_a_history_that_does_not_fit_names_trim_and_loses_nothing(meet, small_context):
    assistant, _ = meet(small_context, reply("x" * 2700), asks(200), DONE)
    assistant.ask("?")
    with pytest.raises(CourseError, match="trim") as caught:
        assistant.ask("And?")
    assert isinstance(caught.value, openai.BadRequestError)
    assert results(assistant) == [["x" * 200]]
    assistant.trim(turns=1)
    assert assistant.resume().text == "Done."


def test_a_question_that_does_not_fit_is_taken_back(meet, small_context):
    assistant, _ = meet(small_context)
    with pytest.raises(CourseError, match="trim"):
        assistant.ask("?" * 4000)
    assert assistant.messages == []


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "Unknown parameter"),
        (429, "content: too many tokens"),
        (400, "Invalid schema for function 'get_context_window'"),
        (400, "The content was filtered."),
    ],
)
def test_any_other_refusal_reaches_the_caller_at_once(meet, status, words):
    assistant, server = meet(no_rules, asks(500), (status, {"error": {"message": words}}))
    with pytest.raises(openai.APIStatusError, match=words):
        assistant.ask("?")
    assert len(server.requests) == 2
    assert_legal(assistant.messages)


def test_a_change_that_does_not_help_is_not_kept(meet):
    refused = 400, {"error": "Messages must have a 'content' field"}
    assistant, server = meet(no_rules, asks(1), refused, refused, DONE)
    with pytest.raises(openai.BadRequestError, match="field"):
        assistant.ask("?")
    assistant.resume()
    assert server.requests[-1].body == server.requests[1].body


def test_a_shared_cache_that_is_full_costs_the_history_nothing(meet):
    full = {"error": {"code": 500, "message": "Context size has been exceeded.", "type": "server"}}
    assistant, _ = meet(no_rules, asks(280), events(full), DONE)
    with pytest.raises(CourseError, match="Context size has been exceeded"):
        assistant.ask("?", stream=True)
    assert assistant.resume().text == "Done."
    assert results(assistant) == [["x" * 280]]


MOVE = [
    (400, {"message": "To use function tools, use /v1/responses.", "param": "reasoning_effort"}),
    (404, {"message": "This model is only supported in v1/responses.", "param": "model"}),
    (400, {"message": "This model is only supported in v1/responses.", "param": None}),
]


@pytest.mark.parametrize(("status", "error"), MOVE)
def test_the_assistant_moves_to_responses_when_the_server_says_so(meet, status, error):
    script = response(thought(), called("look")), response(said("Done.")), response(said("Yes."))
    assistant, server = meet(
        lambda body: "messages" in body and (status, {"error": error}), *script
    )
    assert [assistant.ask("?").text for _ in range(2)] == ["Done.", "Yes."]
    assert [one.path for one in server.requests] == ["/chat/completions", *["/responses"] * 3]


def test_an_option_that_responses_lacks_is_named_and_not_dropped(meet):
    assistant, server = meet(lambda body: (400, {"error": MOVE[0][1]}), options={"seed": 1})
    with pytest.raises(CourseError, match="take seed out of options") as caught:
        assistant.ask("?")
    assert isinstance(caught.value, openai.BadRequestError)
    assert len(server.requests) == 1


def test_a_refusal_that_no_change_satisfies_ends(meet):
    assistant, server = meet(lambda body: (400, {"error": MOVE[0][1]}))
    with pytest.raises(openai.BadRequestError):
        assistant.ask("?")
    assert len(server.requests) == 2


def refusing(param, code=None):
    return 400, {"error": {"message": "Not here.", "param": param, "code": code}}


class Size(BaseModel):
    size: int


@pytest.mark.parametrize(
    ("api", "param"),
    [("chat", "tools"), ("chat", "response_format"), ("responses", "text.format.schema")],
)
def test_a_typed_answer_comes_from_a_server_that_takes_no_format_beside_tools(meet, api, param):
    def rules(body):
        return "tools" in body and ("response_format" in body or "text" in body) and refusing(param)

    texts = ["One.", '{"size": 1}'] * 2
    script = [reply(text) if api == "chat" else response(said(text)) for text in texts]
    assistant, server = meet(rules, *script, output_type=Size, api=api)
    assert [assistant.ask("?").output for _ in range(2)] == [Size(size=1)] * 2
    assert len(server.requests) == 5
    assert "tools" in server.requests[3].body


@pytest.mark.parametrize("param", ["tools", "response_format", "messages[0].content"])
def test_a_part_that_the_program_asked_for_is_never_dropped(meet, param):
    options = {"response_format": {"type": "json_object"}}
    assistant, server = meet(lambda body: refusing(param), options=options)
    with pytest.raises(openai.BadRequestError):
        assistant.ask("?")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "refusal", [refusing(None, "invalid_encrypted_content"), refusing("input[1].encrypted_content")]
)
def test_another_models_reasoning_is_left_behind_and_this_ones_is_kept(meet, refusal):
    old, new = thought(), thought()
    first, _ = meet(no_rules, response(old, said("Hi.", phase="final_answer")), api="responses")
    first.ask("?")
    script = response(new, called("look")), response(said("Done."))
    later, server = meet(lambda body: old in body["input"] and refusal, *script, api="responses")
    later.restore(first.save())
    assert later.ask("Again?").text == "Done."
    items = server.requests[-1].body["input"]
    assert new in items
    assert "id" not in items[1]
    assert items[1]["phase"] == "final_answer"


def test_a_field_that_another_server_added_is_left_out_where_it_is_refused(meet):
    def rules(body):
        return "reasoning_content" in str(body) and refusing("messages[1].reasoning_content")

    assistant, _ = meet(rules, asks(1, reasoning_content="Hm."), DONE)
    assert assistant.ask("?").text == "Done."
    assert assistant.messages[1]["reasoning_content"] == "Hm."


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("in_extra_body", [False, True])
def test_tools_in_the_options_are_offered_beside_our_own(meet, api, in_extra_body):
    options = {"tools": [{"type": "web_search"}]}
    options = {"extra_body": options} if in_extra_body else options
    done = DONE if api == "chat" else response(said("Done."))
    assistant, server = meet(no_rules, done, done, options=options, api=api)
    for _ in range(2):
        assistant.ask("?")
        kinds = [tool["type"] for tool in server.requests[-1].body["tools"]]
        assert kinds == ["function", "web_search"]


@pytest.mark.parametrize("name", ["model", "messages", "input"])
def test_an_option_that_would_be_overwritten_is_refused(meet, name):
    with pytest.raises(CourseError, match=f"sets {name} itself"):
        meet(no_rules, options={name: "mine"})
