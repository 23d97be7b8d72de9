"""The spans, as OpenTelemetry's own in-memory exporter receives them."""

import json
import sys

import httpx2
import openai
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from support.chat_wire import KEY, call, reply
from support.drivers import DRIVERS, client_for
from support.responses_wire import called, response, said
from support.system import run

from toolcalling import Tool

USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
CALLS = [call("look", json.dumps({"city": city}), id) for id, city in enumerate(["Oslo", "Lima"])]
FIRST = reply(None, *(one | {"id": f"c{one['id']}"} for one in CALLS), usage=USAGE)
SCRIPT = [FIRST | {"id": "r1", "model": "a-model-0101"}, reply("Cold.")]


@pytest.fixture(params=DRIVERS)
def traced(request):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def look(city: str):
        if city == "Lima":
            raise OSError("password=hunter2")
        with provider.get_tracer("app").start_as_current_span("query"):
            return "frost"

    def traced(*script, **options):
        driver = DRIVERS[request.param]
        client, _ = client_for(driver, script)
        tools = [Tool.from_function(look)]
        return driver(client, "a-model", tools, tracer_provider=provider, **options)

    traced.spans = lambda: sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)
    return traced


def test_a_turn_its_requests_and_its_calls_make_one_tree(traced):
    traced(*SCRIPT).ask("Weather?")
    spans = traced.spans()
    names = {span.context.span_id: span.name for span in spans}
    assert sorted((span.name, span.parent and names[span.parent.span_id]) for span in spans) == [
        *[("chat a-model", "invoke_agent assistant")] * 2,
        *[("execute_tool look", "invoke_agent assistant")] * 2,
        ("invoke_agent assistant", None),
        ("query", "execute_tool look"),
    ]
    assert spans[1].kind == trace.SpanKind.CLIENT
    assert dict(spans[1].attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "a-model",
        "server.address": "fake.invalid",
        "server.port": 80,
        "gen_ai.response.id": "r1",
        "gen_ai.response.model": "a-model-0101",
        "gen_ai.response.finish_reasons": ("tool_calls",),
        "gen_ai.usage.input_tokens": 9,
        "gen_ai.usage.output_tokens": 2,
        "gen_ai.usage.cache_read.input_tokens": 4,
    }
    (failed,) = [span for span in spans if not span.status.is_ok]
    assert (failed.attributes["gen_ai.tool.call.id"], failed.attributes["error.type"]) == (
        "c1",
        "OSError",
    )


@pytest.mark.parametrize("asked_for", [False, True])
def test_content_is_left_out_unless_it_is_asked_for(traced, monkeypatch, asked_for):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", str(asked_for))
    traced(*SCRIPT).ask(f"Weather? {KEY}")
    exported = "".join(span.to_json() for span in traced.spans())
    assert {word in exported for word in ("Weather?", "Oslo", "frost", "Cold.")} == {asked_for}
    assert "hunter2" not in exported
    assert KEY not in exported


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_both_apis_give_the_same_attributes(traced, monkeypatch, api):
    class Answer(BaseModel):
        pass

    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    script = {
        "chat": [FIRST, reply("Cold."), reply("{}")],
        "responses": [response(called("look")), response(said("Cold.")), response(said("{}"))],
    }
    options = {"max_completion_tokens": 50, "temperature": 0}
    whole = [httpx2.Response(200, json=one) for one in script[api]]
    traced(*whole, api=api, output_type=Answer, options=options).ask("?", stream=True)
    spans = [span.attributes for span in traced.spans() if span.name == "chat a-model"]

    def each(name):
        return [span.get(f"gen_ai.{name}") for span in spans]

    assert each("response.finish_reasons") == [("tool_calls",), ("stop",), ("stop",)]
    endings = [json.loads(said)[0]["finish_reason"] for said in each("output.messages")]
    assert endings == ["tool_call", "stop", "stop"]
    assert each("output.type") == [None, None, "json"]
    assert each("request.stream") == [True] * 3
    assert (each("request.max_tokens")[0], each("request.temperature")[0]) == (50, 0)


def test_a_failed_request_fails_its_span_and_its_turn(traced):
    with pytest.raises(openai.RateLimitError):
        traced(httpx2.Response(429)).ask("Weather?")
    assert [span.attributes["error.type"] for span in traced.spans()] == ["RateLimitError"] * 2


def test_the_global_provider_is_used_and_nothing_is_loaded_without_one():
    script = """
import sys
from toolcalling import Assistant
from toolcalling.testing import FakeModel
assistant = Assistant(FakeModel(["Hi", "Hi"]).client, "a-model")
assistant.ask("?")
assert "opentelemetry.trace" not in sys.modules
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
trace.set_tracer_provider(provider := TracerProvider())
console = export.ConsoleSpanExporter(formatter=lambda span: span.name + ";")
provider.add_span_processor(export.SimpleSpanProcessor(console))
assistant.ask("?")
"""
    assert run(sys.executable, "-c", script) == (0, "chat a-model;invoke_agent assistant;")
