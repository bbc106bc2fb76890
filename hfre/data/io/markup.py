"""The plain text of HTML, Markdown, PDF and DOCX. Blocks are set apart by blank lines."""

import logging
import re
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path
from typing import Any

from hfre.data.io.text import first_bytes, foreign_file, read_text
from hfre.errors import InputError

log = logging.getLogger(__name__)

_HIDDEN = frozenset({"script", "style", "template", "noscript", "svg"})
_INLINE = frozenset({
    "a", "abbr", "b", "bdi", "cite", "code", "data", "del", "dfn", "em", "font", "i", "img", "ins", "kbd", "mark", "q",
    "s", "small", "span", "strong", "sub", "time", "u", "var", "wbr",
})  # fmt: skip
_GAPS = {"br": "\n", "td": " ", "th": " ", "sup": " "}


class _PageText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_by: str | None = None

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag in _HIDDEN:
            self._hidden_by = self._hidden_by or tag
        elif tag not in _INLINE and not self._hidden_by:
            self.pieces.append(_GAPS.get(tag, "\n\n"))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = None
        elif tag not in _INLINE and tag not in _GAPS and not self._hidden_by:
            self.pieces.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.pieces.append(re.sub(r"[ \t\r\n]+", " ", data))


def _page_text(markup: str, path: Path) -> str:
    page = _PageText()
    with foreign_file(path, "HTML"):
        page.feed(markup + "<p>")  # flushes the last text; `close` takes quadratic time on unclosed tags
    blocks = (re.sub(" +", " ", block).strip() for block in "".join(page.pieces).split("\n\n"))
    return "\n\n".join(filter(None, blocks))


def _html(path: Path) -> str:
    return _page_text(read_text(path), path)


def _markdown(path: Path) -> str:
    from markdown_it import MarkdownIt

    return _page_text(MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").render(read_text(path)), path)


def _extra(module: str, path: Path) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"{path}: PDF and DOCX need an extra. Run `pip install 'hfre[documents]'`.") from None


def _pdf(path: Path) -> str:
    pypdf = _extra("pypdf", path)
    with foreign_file(path, "a PDF"):
        text = "\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
    if not text.strip():
        log.warning(f"{path} holds no text. If it is a scan, run it through OCR first.")
    return text.encode(errors="replace").decode()


def _paragraphs(container: Any) -> Iterator[str]:
    for block in container.iter_inner_content():
        if hasattr(block, "rows"):
            yield from (" ".join(text for cell in row.cells for text in _paragraphs(cell)) for row in block.rows)
        else:
            yield block.text


def _docx(path: Path) -> str:
    docx = _extra("docx", path)
    with foreign_file(path, "a DOCX document"):
        return "\n\n".join(filter(str.strip, _paragraphs(docx.Document(str(path)))))


_BY_SUFFIX = {
    ".html": _html,
    ".htm": _html,
    ".xhtml": _html,
    ".md": _markdown,
    ".markdown": _markdown,
    ".pdf": _pdf,
    ".docx": _docx,
}
MARKUP_SUFFIXES = frozenset(_BY_SUFFIX)


def markup_reader(path: Path) -> Callable[[Path], str] | None:
    """The function that gives this file's text, by its suffix or first bytes. None if it is not marked up."""
    start = first_bytes(path).lstrip().lower()
    if start.startswith(b"%pdf-"):
        return _pdf
    return _html if start.startswith((b"<!doctype html", b"<html")) else _BY_SUFFIX.get(path.suffix.lower())
