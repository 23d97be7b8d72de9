"""SmolLM3's chat template, changed as it was for the recordings.

As published, it thinks aloud, and drops earlier tool calls from the history.
Its wording about tools is left alone: with a paraphrase, the model often failed to call them.
"""

from pathlib import Path

from helpers.commands.learner.model import download
from toolcalling import CourseError

_CALLS = r"""{{- content.lstrip("\n") -}}{%- for c in message.tool_calls or [] -%}
{{- ("\n" if content or not loop.first else "") + '<tool_call>\n{"name": "' + c.function.name
+ '", "arguments": ' + (c.function.arguments if c.function.arguments is string
else c.function.arguments | tojson) + "}\n</tool_call>" -}}{%- endfor -%}{{- "<|im_end|>\n" -}}"""
# Responses sends every text in parts. Newer builds of llama.cpp join them, and 9222 does not.
_TEXT = r'({0} if {0} is string else ({0} or []) | map(attribute="text") | join("\n"))'
CHANGES = {
    "system_message = messages[0].content": "system_message = "
    + _TEXT.format("messages[0].content"),
    'message.content if message.content is string else ""': _TEXT.format("message.content"),
    "{%- if enable_thinking -%}": "{%- if false -%}",
    "(tool | string)": "(tool.function | tojson)",
    r'{{- content.lstrip("\n") + "<|im_end|>\n" -}}': _CALLS,
    r'"user\n"  + content + ': r'"user\n<tool_response>\n" + content + "\n</tool_response>" + ',
}


def template_for(texts: dict[str, str], file: Path) -> str | None:
    """The template to serve this model with, or None for the one that its file holds."""
    if texts.get("general.architecture") != "smollm3":
        return None
    # A GGUF keeps the template of the day that it was made.
    template = _changed(texts.get("tokenizer.chat_template", "")) or _changed(
        download.fetch("HuggingFaceTB/SmolLM3-3B", "chat_template.jinja").read_text(
            "utf-8", "replace"
        )
    )
    if not template:
        raise CourseError(
            "The course has to change SmolLM3's chat template, and knows neither the one in "
            f"{file.name} nor the published one. docs/recording-model.md lists the changes."
        )
    return template


def _changed(template: str) -> str | None:
    for old, new in CHANGES.items():
        if old not in template:
            return None
        template = template.replace(old, new)
    return template
