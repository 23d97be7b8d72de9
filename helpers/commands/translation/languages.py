"""The languages that the course is in."""

from pathlib import Path

NAMES = {"en": "English", "es": "Español", "ja": "日本語", "zh": "简体中文"}
CATALOGUES = Path(__file__).with_name("catalogues")
LANGUAGE_MARK = "course_language"  # in the metadata of a notebook that has been translated


def available() -> list[str]:
    """The languages that the course has been translated into."""
    return [code for code in NAMES if (CATALOGUES / code / "common.po").exists()]


def html_lang(code: str) -> str:
    return {"zh": "zh-Hans"}.get(code, code)
