"""The smallest PDF and Word files that their readers take."""

import io
import zipfile

HIDDEN = "<w:rPr><w:vanish/></w:rPr>"


def pdf(pages, bookmarks=()):
    """Each page is a list of lines. Each bookmark is a title and a page's number."""
    first_mark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    marks = f"/First {first_mark} 0 R" if bookmarks else ""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 600 800] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Type /Outlines {marks} >>",
    ]
    for lines in pages:
        text = "BT /F 12 Tf 50 750 Td 20 TL " + " ".join(f"({line}) '" for line in lines) + " ET"
        parts = f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R {parts} >>")
        objects.append(f"<< /Length {len(text)} >>\nstream\n{text}\nendstream")
    for n, (title, page) in enumerate(bookmarks, 1):
        after = f"/Next {first_mark + n} 0 R" if n < len(bookmarks) else ""
        objects.append(f"<< /Title ({title}) /Dest [{3 + 2 * page} 0 R /Fit] {after} >>")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + trailer).encode("ascii")


def docx(*paragraphs):
    """Each is a style and a text. Word shows neither "hidden" text nor the style "Secret"."""
    body = ""
    for style, text in paragraphs:
        look = HIDDEN if style == "hidden" else ""
        run = f"<w:r>{look}<w:t>{text}</w:t></w:r>"
        body += f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run}</w:p>'
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as file:
        xml = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        file.writestr("word/document.xml", xml)
        secret = f'<w:style w:type="paragraph" w:styleId="Secret">{HIDDEN}</w:style>'
        file.writestr("word/styles.xml", f'<w:styles xmlns:w="{space}">{secret}</w:styles>')
    return saved.getvalue()
