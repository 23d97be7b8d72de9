"""Spans drawn as a timeline, and reasoning shown in a conversation."""

import base64
import re

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from helpers.teaching import show
from helpers.teaching.timelines import timeline
from toolcalling import Assistant
from toolcalling.testing import FakeModel, call, reasoning


def traced():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def test_a_timeline_nests_spans_and_is_the_same_on_every_run():
    views = []
    for _ in range(2):
        (provider, exporter), model = traced(), FakeModel([call("<b>"), "Sorry."])
        Assistant(model.client, model.model, tracer_provider=provider).ask("Hi")
        views.append(timeline(exporter.get_finished_spans()))
    assert views[0] == views[1]
    assert "<b>" not in views[0].html
    turn, first, tool, second = views[0].text.splitlines()[1:]
    assert (turn, first, second) == ("invoke_agent assistant", "  chat: tool_calls", "  chat: stop")
    assert tool.startswith("  execute_tool")
    assert tool.endswith("failed: ToolError")


@pytest.mark.parametrize(("seconds", "widths"), [(False, [300, 150, 150]), (True, [300, 75, 225])])
def test_bars_show_order_unless_seconds_are_asked_for(seconds, widths):
    provider, exporter = traced()
    tracer, second = provider.get_tracer("test"), 10**9
    with tracer.start_as_current_span("all", start_time=second, end_on_exit=False) as whole:
        tracer.start_span("quick", start_time=second).end(2 * second)
        tracer.start_span("slow", start_time=2 * second).end(5 * second)
    whole.end(5 * second)
    view = timeline(exporter.get_finished_spans(), seconds)
    svg = base64.b64decode(re.search('base64,(.*?)"', view.html)[1]).decode()
    assert (
        list(map(float, re.findall(r'width="([\d.]+)" height="20" fill="#93c5fd"', svg))) == widths
    )
    assert ("slow: 3.00 s" in view.text) == seconds


def test_reasoning_is_shown_from_items_and_from_an_assistants_history():
    model = FakeModel([[reasoning("Greet them."), "Hello."], [reasoning(), "Bye."]])
    assistant = Assistant(model.client, model.model, api="responses")
    for question in ("Hi", "Bye"):
        assistant.ask(question)
    assert show(assistant.messages).text == show(model.messages).text
    assert [line for line in show(model.messages).text.splitlines() if "reasoning" in line] == [
        "Scripted model's reasoning: Greet them.",
        "Scripted model's reasoning: (hidden by the server)",
    ]
