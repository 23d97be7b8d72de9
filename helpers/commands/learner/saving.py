"""What a saved notebook leaves out. A widget dies with its kernel, but its saved view does not."""

from typing import Any

_WIDGET = "application/vnd.jupyter.widget-view+json"


def keep_only_saved_views(notebook: dict[str, Any]) -> None:
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output["data"].pop(_WIDGET, None)


def before_save(model: dict[str, Any], **_: Any) -> None:
    """JupyterLab's `pre_save_hook`. Without it, a reopened widget says "model not found"."""
    if model.get("type") == "notebook" and model.get("content"):
        keep_only_saved_views(model["content"])
