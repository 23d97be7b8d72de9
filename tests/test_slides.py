from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers.commands.site.slides import cut_slides


def test_slides_keep_a_comment_with_its_output_and_give_a_long_output_its_own():
    def code(source, lines):
        return new_code_cell(source, outputs=[new_output("stream", text="out\n" * lines)])

    skipped = new_code_cell("secret", metadata={"slideshow": {"slide_type": "skip"}})
    cells = [new_markdown_cell("Intro"), code("a", 1), new_markdown_cell("See?\n## Next"), skipped]
    slides = cut_slides([*cells, code("b", 40)])
    shown = [[cell.source or "output" for cell in slide] for slide in slides]
    assert shown == [["Intro", "a", "output", "See?"], ["## Next", "b"], ["output"]]
