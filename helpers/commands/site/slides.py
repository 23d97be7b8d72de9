"""Group blocks by topic. static/slides.js pours each group into as many slides as it needs."""

from helpers.commands.site.blocks import Block


def group_slides(blocks: list[Block]) -> list[list[Block]]:
    shown = [block for block in blocks if block.slide_type != "skip"]
    groups: list[list[Block]] = []
    for block, following in zip(shown, [*shown[1:], None], strict=False):
        # Other prose comments on the last output, so it stays with that.
        introduces_code = block.kind == "prose" and following and following.kind == "code"
        chosen = block.slide_type in ("slide", "subslide")
        starts = introduces_code or block.kind == "section"
        if not groups or chosen or (starts and not _is_bare_heading(groups[-1][-1])):
            groups.append([])
        groups[-1].append(block)
    return groups


def _is_bare_heading(block: Block) -> bool:
    return block.kind == "section" and len(block.html.find_all(recursive=False)) == 1
