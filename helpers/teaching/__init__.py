"""What lessons use to show things and to check exercises. Figures are in `widgets`."""

from helpers.teaching.boards import progress
from helpers.teaching.exercises import check, check_async
from helpers.teaching.transcripts import show
from helpers.teaching.views import show_json, side_by_side, table

__all__ = ["check", "check_async", "progress", "show", "show_json", "side_by_side", "table"]
