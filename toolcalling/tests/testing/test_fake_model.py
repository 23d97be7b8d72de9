"""FakeModel, through the real SDK, whose own types and stream readers judge its replies."""

import asyncio
import json
import sys
from functools import reduce
from itertools import repeat
from operator import getitem

import httpx2
import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, Field, TypeAdapter
from support.system import run

from toolcalling.testing import (
    FakeModel,
    ScriptEnded,
    call,
    commentary,
    cut_off,
    http_error,
    reasoning,
    refusal,
)

HI = {"role": "user", "content": "Hi"}
F = {"name": "f", "parameters": {"type": "object", "properties": {}}}
TOOL = {"type": "function", "function": F}
STEPS = {
    "text": "Hola, 上海",
    "calls": ["One moment.", call("f", name="gin"), call("g", '{"n": ')],
    "reasoning": [reasoning("Look it up."), commentary("One moment."), call("f")],
    "refusal": refusal("I would rather not."),
    "cut off": cut_off(call("f", '{"na')),
}


def chat(model, /, **options):
    return model.client.chat.completions.create(**{"model": "m", "messages": [HI], **options})


def asks(*ids):
    calls = [{"id": i, "type": "function", "function": {"name": "f", "arguments": ""}} for i in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content="{}"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def test_a_script_is_played_in_order_and_marked_as_scripted():
    model = FakeModel([call("f", name="gin"), lambda body: body["messages"][-1]["content"]])
    first = chat(model, tools=[TOOL])
    [asked] = first.choices[0].message.tool_calls
    assert (asked.id, asked.function.arguments) == ("call_1", '{"name": "gin"}')
    second = chat(model, messages=[HI, first.choices[0].message, result("call_1", "three")])
    assert second.choices[0].message.content == "three"
    assert (second.model, second.usage) == ("scripted-example", None)
    assert [len(body["messages"]) for body in model.requests] == [1, 3]
    assert [one["role"] for one in model.messages] == ["user", "assistant", "tool", "assistant"]
    with pytest.raises(ScriptEnded, match="no step for request 3"):
        chat(model)


@pytest.mark.parametrize(
    "name, finish",
    [("text", "stop"), ("calls", "tool_calls"), ("refusal", "stop"), ("cut off", "length")],
)
def test_a_chat_stream_adds_up_to_the_whole_reply(name, finish):
    whole = ChatCompletion.model_validate(chat(FakeModel([STEPS[name]])).to_dict()).choices[0]
    chunks = list(
        chat(FakeModel([STEPS[name]]), stream=True, stream_options={"include_usage": True})
    )
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    for chunk in chunks:
        state.handle_chunk(ChatCompletionChunk.model_validate(chunk.to_dict()))
    joined = state.current_completion_snapshot.choices[0]

    def said(choice):
        calls = [(c.id, c.function.arguments) for c in choice.message.tool_calls or []]
        return choice.message.content, choice.message.refusal, calls, choice.finish_reason

    assert said(joined) == said(whole)
    assert whole.finish_reason == finish
    assert len(chunks) > 4
    assert (chunks[-1].choices, chunks[-1].usage) == ([], None)


@pytest.mark.parametrize("name", STEPS)
def test_a_responses_stream_adds_up_to_the_whole_reply(name):
    def create(**options):
        return FakeModel([STEPS[name]]).client.responses.create(model="m", input="Hi", **options)

    whole = Response.model_validate(create().to_dict())
    events = [event.to_dict() for event in create(stream=True)]
    events = TypeAdapter(list[ResponseStreamEvent]).validate_python(events)
    assert events[-1].response == whole
    assert whole.usage is None
    assert whole.status == ("incomplete" if name == "cut off" else "completed")
    for item in whole.output:
        deltas = [e.delta for e in events if e.type.endswith(".delta") and e.item_id == item.id]
        fields = item.to_dict()
        [part] = fields.get("content") or fields.get("summary") or [fields]
        assert "".join(deltas) == (part.get("text") or part.get("refusal") or part["arguments"])


def test_reasoning_and_commentary_are_items_on_responses_and_chat_shows_only_the_words():
    model = FakeModel(repeat([*STEPS["reasoning"], reasoning(), "Done."]))
    events = list(model.client.responses.create(model="m", input="Hi", stream=True))
    output = events[-1].response.output
    thought, aside, silent, answer, _ = output
    assert (thought.summary[0].text, silent.summary) == ("Look it up.", [])
    assert (aside.phase, answer.phase) == ("commentary", "final_answer")
    assert len({item.id for item in output}) == 5
    assert "status" not in thought.to_dict()
    assert events[2].item.encrypted_content != thought.encrypted_content
    [done] = [e.to_dict() for e in events if e.type == "response.function_call_arguments.done"]
    assert set(done) == {"type", "sequence_number", "item_id", "output_index", "arguments"}
    assert chat(model).choices[0].message.content == "One moment.\n\nDone."


def test_a_pydantic_object_is_answered_as_its_json():
    class Order(BaseModel):
        item_name: str = Field(alias="itemName")

    order = Order(itemName="上海")
    client = FakeModel([order, [reasoning(), order]]).client
    reply = client.chat.completions.parse(model="m", messages=[HI], response_format=Order)
    assert reply.choices[0].message.parsed == order
    assert client.responses.parse(model="m", input="Hi", text_format=Order).output_parsed == order
    with pytest.raises(TypeError, match="list of steps"):
        FakeModel(order)


def test_legacy_functions_get_a_legacy_call():
    model = FakeModel([call("f", n=1), call("f", n=1), [call("f"), call("f")]])
    choice = chat(model, functions=[F]).choices[0]
    assert (choice.finish_reason, choice.message.tool_calls) == ("function_call", None)
    deltas = [c.choices[0].delta.function_call for c in chat(model, functions=[F], stream=True)]
    joined = "".join(delta.arguments for delta in deltas if delta)
    assert joined == choice.message.function_call.arguments == '{"n": 1}'
    with pytest.raises(ValueError, match="one call"):
        chat(model, functions=[F])


def test_the_async_client_shares_the_script():
    model = FakeModel(["One.", "Two and more."])

    async def streamed():
        stream = await model.async_client.chat.completions.create(
            model="m", messages=[HI], stream=True
        )
        return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])

    assert chat(model).choices[0].message.content == "One."
    assert asyncio.run(streamed()) == "Two and more."
    with pytest.raises(ScriptEnded):
        asyncio.run(streamed())


def test_an_http_error_is_the_sdks_own_and_is_not_retried():
    model = FakeModel([http_error(429, "Slow down.", code="rate_limit_exceeded"), "Hello."])
    with pytest.raises(openai.RateLimitError, match="Slow down") as caught:
        chat(model)
    assert caught.value.code == "rate_limit_exceeded"
    assert len(model.requests) == 1


def strict(schema):
    form = {"name": "s", "strict": True, "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": form}}


CLOSED = {"type": "object", "additionalProperties": False}
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def holding(schema):
    return {**CLOSED, "properties": {"a": schema}, "required": ["a"]}


def offering(schema):
    return {"tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}]}


@pytest.mark.parametrize(
    "options, words",
    [
        ({"messages": [HI, asks("a", "b"), result("a")]}, "have none: b"),
        ({"messages": [HI, asks("a"), HI, result("a")]}, "have none: a"),
        ({"messages": [HI, result("a")]}, "no such call"),
        ({"messages": [HI, asks("a"), result("a"), result("a")]}, "no such call"),
        ({"messages": [HI, asks("a"), result("a", {"n": 1})]}, "must be a string"),
        ({"messages": [HI, asks("a"), result("a", ["Beer"])]}, "must be a string"),
        ({"messages": [HI, asks()]}, "empty list"),
        ({"messages": [HI, {"role": "assistant", "content": None}]}, "must be a string"),
        ({"messages": [HI, {"role": "function", "content": "1"}]}, "needs 'name'"),
        ({"messages": [{"role": "model", "content": "1"}]}, "role must be"),
        ({"messages": [HI, [result("a")]]}, "must be an object"),
        ({"messages": []}, "at least one"),
        ({"model": ""}, "no 'model'"),
        ({"response_format": {"type": "json_object"}}, "the word 'json'"),
        ({"response_format": "json_object"}, "A format is an object"),
        ({"response_format": {"type": "json_schema", "schema": CLOSED}}, "Expected"),
        (strict({"type": "array"}), "type 'object'"),
        (strict({**CLOSED, "properties": {"a": {}}}), "Missing"),
        (strict({**CLOSED, "$defs": {"a": {"type": "object"}}}), "additionalProperties"),
        ({"messages": [HI, asks("a"), result("a", [IMAGE])]}, "not 'image_url'"),
        ({"messages": [HI, asks("a"), result("a", [{"type": "json"}])]}, "not 'json'"),
        ({"messages": [{**HI, "content": [{"type": "input_text", "text": "Hi"}]}]}, "input_text"),
        ({"messages": [{**HI, "content": [{"type": "text", "text": 1}]}]}, "must be a string"),
        ({"messages": [{**HI, "content": [{**IMAGE, "image_url": "x"}]}]}, "Expected"),
        (strict(holding({"allOf": [CLOSED]})), "'allOf'"),
        (strict(holding({"oneOf": [CLOSED]})), "'oneOf'"),
        (strict(holding({"type": "string", "format": "uri"})), "'uri'"),
        (strict(holding({})), "needs a 'type'"),
        (strict(holding({"type": ["object", "null"]})), "additionalProperties"),
        (strict(holding({"$ref": "#", "description": "Again."})), "beside it"),
        (strict(holding({"enum": list(range(1001))})), "1000 enum values"),
        (strict(reduce(lambda inner, _: holding(inner), range(11), CLOSED)), "10 levels"),
        (strict({**CLOSED, "required": ["a"]}), "a property for each"),
        (offering(holding({"anyOf": [{"type": "array"}]})), "needs 'items'"),
        (offering(holding({"type": "str"})), "'str'"),
        (offering(holding("string")), "must be an object"),
        (offering({**CLOSED, "anyOf": [CLOSED]}), "top level"),
        ({"extra_body": {"max_output_tokens": 50}}, "max_output_tokens"),
        ({"temperature": 3}, "0 to 2"),
        ({"tools": [F]}, "Expected"),
        ({"tools": []}, "empty list"),
        ({"tools": [TOOL] * 129}, "at most 128"),
        ({"tools": [{**TOOL, "function": {"name": "shop.find"}}]}, "shop.find"),
        ({"tools": [TOOL], "functions": [F]}, "mixed"),
        ({"tool_choice": "auto"}, "needs 'tools'"),
        ({"tools": [TOOL], "tool_choice": "f"}, "not a form"),
        ({"tools": [TOOL], "tool_choice": {**TOOL, "function": {"name": "g"}}}, "not offered"),
    ],
)
def test_chat_refuses_what_openai_refuses_and_keeps_its_step(options, words):
    model = FakeModel(["Hello."])
    with pytest.raises(openai.BadRequestError) as caught:
        chat(model, **options)
    assert words in caught.value.body["message"]
    legal = [{"role": "user", "content": "In Json"}, asks("a", "b"), result("b"), result("a")]
    reply = chat(
        model,
        messages=legal,
        tools=[TOOL],
        tool_choice={"type": "function", "function": {"name": "f"}},
        response_format={"type": "json_object"},
    )
    assert reply.choices[0].message.content == "Hello."


def test_responses_refuses_what_openai_refuses():
    model = FakeModel([call("f"), "Done.", "Done again."])
    create = model.client.responses.create
    first = create(model="m", input="Hi", tools=[{"type": "function", **F}])
    output = {"type": "function_call_output", "call_id": "call_1", "output": "{}"}
    asked = first.output[0].to_dict()
    for options, words in [
        ({"input": [HI, *first.output]}, "no function_call_output"),
        ({"input": "And?", "previous_response_id": first.id}, "no function_call_output"),
        ({"input": [HI, output]}, "no function_call has"),
        ({"input": [*first.output, {**output, "call_id": "fc_1"}]}, "no function_call has"),
        ({"input": [*first.output, {**output, "output": {}}]}, "must be a string"),
        ({"input": [*first.output, result("call_1")]}, "role"),
        ({"input": "Hi", "previous_response_id": "resp_x"}, "No stored response"),
        ({"input": "Hi", "tools": [TOOL]}, "no wrapper"),
        ({"input": "Hi", "tools": [F]}, "'type' None"),
        ({"input": [{**HI, "content": [{"type": "text", "text": "Hi"}]}]}, "not 'text'"),
        ({"input": [{**asked, "arguments": {}}, output]}, "must be a string"),
        ({"input": [{**asked, "id": "call_1"}, output]}, "begins with 'fc'"),
        ({"input": [asked, {**output, "output": [IMAGE]}]}, "not 'image_url'"),
        ({"input": [{**asks("a"), "content": ""}]}, "tool_calls"),
        ({"input": [{"type": "tool_result"}]}, "does not know"),
        ({"input": [asked, output], "previous_response_id": first.id}, "twice"),
        ({"input": [output], "previous_response_id": first.id, "conversation": "c"}, " or "),
        ({"input": "Hi", "max_output_tokens": 15}, "at least 16"),
        ({"input": "Hi", "tool_choice": "required"}, "needs 'tools'"),
        ({"input": "Hi", "extra_body": {"reasoning_effort": "none"}}, "reasoning_effort"),
        ({"input": "Hi", "stream_options": {"include_usage": True}}, "include_usage"),
        ({"input": "Hi", "text": {"format": {"type": "json_object"}}}, "the word"),
    ]:
        with pytest.raises(openai.BadRequestError, match=words):
            create(model="m", **options)
    assert create(model="m", input=[HI, *first.output, output]).output_text == "Done."
    chained = create(model="m", input=[output], previous_response_id=first.id)
    assert chained.output_text == "Done again."
    assert len(model.messages) == 4


OUTPUT = {"type": "function_call_output", "call_id": "call_1", "output": "{}"}


def respond(model, *items, **options):
    return model.client.responses.create(model="m", input=list(items), **options)


def without(item, key):
    return {name: value for name, value in item.items() if name != key}


def test_reasoning_goes_back_whole_and_with_its_item_even_to_another_fake_model():
    step = [reasoning("Look it up."), call("f")]
    thought, asked = respond(FakeModel([step]), HI, store=False).to_dict()["output"]
    model = FakeModel(repeat(step))
    for items, status, words in [
        ([thought], 400, "without the item that followed"),
        ([thought, {"role": "assistant", "content": "Edited."}], 400, "that followed"),
        ([thought, {**asked, "id": "fc_9"}, OUTPUT], 400, "that followed"),
        ([asked, OUTPUT], 400, "without the reasoning item"),
        ([{**thought, "encrypted_content": "c2Ny"}, asked, OUTPUT], 400, "not as it was sent"),
        ([{**thought, "status": None}, asked, OUTPUT], 400, "null"),
        ([without(thought, "encrypted_content"), asked, OUTPUT], 404, "No stored item"),
        ([{"type": "item_reference", "id": asked["id"]}, OUTPUT], 404, "No stored item"),
    ]:
        with pytest.raises(openai.APIStatusError, match=words) as caught:
            respond(model, HI, *items, store=False)
        assert caught.value.status_code == status
    history = [HI, thought, asked, OUTPUT]
    again = respond(model, *history, store=False)
    assert respond(model, *history, *again.output, OUTPUT, store=False).status == "completed"
    assert respond(model, HI, without(asked, "id"), OUTPUT, store=False).status == "completed"


def test_a_stored_item_can_be_sent_by_its_id():
    model = FakeModel([[reasoning(), call("f")], "Done."])
    references = [{"type": "item_reference", "id": item.id} for item in respond(model, HI).output]
    assert respond(model, HI, *references, OUTPUT).output_text == "Done."


def test_a_conversation_keeps_its_history():
    model = FakeModel([call("f"), "Done.", "Begun elsewhere."])
    id = model.client.conversations.create().id
    respond(model, HI, conversation=id)
    with pytest.raises(openai.BadRequestError, match="no function_call_output"):
        respond(model, HI, conversation=id)
    assert respond(model, OUTPUT, conversation={"id": id}).output_text == "Done."
    assert len(model.messages) == 4
    assert respond(model, OUTPUT, conversation="conv_1").output_text == "Begun elsewhere."


def test_it_accepts_the_rarer_requests_that_openai_accepts():
    model = FakeModel(repeat("Hello."))
    custom = {"type": "custom", "custom": {"name": "sql"}}
    used = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    messages = [
        {**HI, "content": [IMAGE]},
        {"role": "assistant", "tool_calls": [used]},
        result("a", [{"type": "text", "text": "1"}]),
    ]
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [custom]}}
    for choice in (custom, allowed):
        assert chat(model, messages=messages, tools=[TOOL, custom], tool_choice=choice).choices
    long = {"type": "function", "name": "f" * 100}
    reply = respond(
        model,
        {"type": "message", "role": "assistant", "content": "From Chat."},
        {"type": "web_search_call", "id": "ws_1", "status": "completed"},
        {**long, "type": "function_call", "call_id": "call_1", "arguments": "{}"},
        {**OUTPUT, "output": [{"type": "input_image", "image_url": "data:,"}]},
        tools=[{"type": "web_search"}, {"type": "namespace", "name": "n", "tools": [long]}],
        tool_choice=long,
        text={"format": {"type": "json_schema", "name": "s", "strict": True, "schema": SCHEMA}},
    )
    assert reply.output_text == "Hello."


def test_a_mistake_in_a_script_is_named():
    with pytest.raises(TypeError, match="list of steps"):
        FakeModel("Hello.")
    with pytest.raises(TypeError, match="keywords"):
        call("f", {"n": 1})
    with pytest.raises(TypeError, match="A step is"):
        chat(FakeModel([{"content": "Hello."}]))


def test_it_needs_no_pytest():
    program = "import sys, toolcalling.testing; sys.exit('pytest' in sys.modules)"
    assert run(sys.executable, "-c", program) == (0, "")


def places(value, path=()):
    yield path
    children = value if isinstance(value, dict) else dict(enumerate(value))
    for key, child in children.items():
        yield from places(child, (*path, key)) if isinstance(child, dict | list) else [(*path, key)]


SCHEMA = {**CLOSED, "properties": {"a": {"anyOf": [CLOSED]}}, "required": ["a"], "$defs": {}}
STRICT = {"name": "f", "strict": True, "parameters": SCHEMA}
LEGAL = {
    "chat/completions": {
        "messages": [HI, asks("a"), result("a")],
        "tools": [{"type": "function", "function": STRICT}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "stream_options": {"include_usage": True},
        **strict(SCHEMA),
    },
    "responses": {
        "input": [
            {**HI, "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "reasoning", "id": "rs_a", "summary": [], "encrypted_content": "x"},
            {
                "type": "function_call",
                "id": "fc_a",
                "call_id": "call_1",
                "name": "f",
                "arguments": "",
            },
            OUTPUT,
        ],
        "tools": [{"type": "function", **STRICT}],
        "text": {"format": {"type": "json_schema", "name": "s", "schema": CLOSED}},
        "previous_response_id": None,
    },
}


@pytest.mark.parametrize("route", LEGAL)
def test_a_value_of_the_wrong_type_anywhere_is_answered_or_refused(route):
    legal = json.dumps({"model": "m", "stream": True, **LEGAL[route]})
    client, refused = FakeModel(repeat("Hello.")).client, 0
    client.post(route, body=json.loads(legal), cast_to=httpx2.Response)
    for *parents, key in list(places(json.loads(legal)))[1:]:
        for wrong in (None, 7, "x", ["x"]):
            body = json.loads(legal)
            reduce(getitem, parents, body)[key] = wrong
            try:
                client.post(route, body=body, cast_to=httpx2.Response)
            except (openai.BadRequestError, openai.NotFoundError):
                refused += 1
    assert refused > 50
