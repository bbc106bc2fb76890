"""The plain text of HTML, Markdown, PDF and DOCX. Blocks are set apart by blank lines."""

import logging
import re
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import regex

from hfre.data.io.text import first_bytes, foreign_file, inner_suffix, read_text
from hfre.errors import require_extra

log = logging.getLogger(__name__)

_HIDDEN = frozenset({"script", "style", "template", "noscript", "svg"})
_INLINE = frozenset({
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "img",
    "ins", "kbd", "label", "mark", "nobr", "q", "s", "samp", "small", "span", "strike", "strong", "sub", "time", "tt",
    "u", "var", "wbr",
})  # fmt: skip
_GAPS = {"br": "\n", "td": " ", "th": " ", "sup": " "}
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[\w-]+)")
_BROKEN_WORD = regex.compile(r"(?<=\p{Ll})- ?\n(?=\p{Ll})")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_DELETED_MARK = f"{_WORD}pPr/{_WORD}rPr/{_WORD}del"


def _is_inline(tag: str) -> bool:
    return tag in _INLINE or ":" in tag  # as in the filings that mark names with `ix:nonNumeric`


class _PageText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_by: str | None = None

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag in _HIDDEN:
            self._hidden_by = self._hidden_by or tag
        elif not _is_inline(tag) and not self._hidden_by:
            self.pieces.append(_GAPS.get(tag, "\n\n"))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = None
        elif not _is_inline(tag) and tag not in _GAPS and not self._hidden_by:
            self.pieces.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.pieces.append(re.sub(r"[ \t\r\n]+", " ", data))


def _page_text(markup: str, path: Path) -> str:
    page = _PageText()
    with foreign_file(path, "HTML"):
        page.feed(markup + "<p>")  # flushes the last text; `close` takes quadratic time on unclosed tags
    return _tidy("".join(page.pieces))


def _tidy(text: str) -> str:
    blocks = (re.sub(" +", " ", block).strip() for block in text.split("\n\n"))
    return "\n\n".join(filter(None, blocks))


def _html(path: Path) -> str:
    return _page_text(read_text(path), path)


def _markdown(path: Path) -> str:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    blocks = markdown.parse(read_text(path))
    for block in blocks:
        _keep_unclosed_tags_as_text(block.children or [])
    return _page_text(markdown.renderer.render(blocks, markdown.options, {}), path)


def _keep_unclosed_tags_as_text(tokens: list[Any]) -> None:
    """Such a tag in a paragraph is being talked about. Taken for markup, `<script>` would hide all that follows."""
    tags = [(token, tag) for token in tokens if token.type == "html_inline" and (tag := _TAG.match(token.content))]
    markup = {*_INLINE, *_GAPS, "li", "p", *(tag["name"].lower() for _, tag in tags if tag["closing"])}
    for token, tag in tags:
        if tag["name"].lower() not in markup:
            token.type = "text"


def _pdf(path: Path) -> str:
    require_extra("documents", f"Reading {path}", "pypdf")
    import pypdf

    with foreign_file(path, "a PDF"):
        text = "\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
    if not text.strip():
        log.warning(f"{path} holds no text. If it is a scan, run it through OCR first.")
    return _BROKEN_WORD.sub("", text.encode(errors="replace").decode())


def _word_text(element: Any) -> str:
    """Read from the XML, since python-docx's own text lacks tracked insertions and repeats merged cells."""
    tag = element.tag.removeprefix(_WORD)
    if tag == "r":
        for line_break in element.iter(f"{_WORD}br"):
            line_break.attrib.clear()  # as a page break it would read as nothing, and join two words
        return element.text
    inner = "" if tag in ("del", "moveFrom") else "".join(map(_word_text, element.iterchildren("{*}*")))
    if tag == "tc":  # a row stays one block, so that its cells share a sentence
        return " ".join(inner.split()) + " "
    ends_block = tag in ("p", "tr") and element.find(_DELETED_MARK) is None
    return f"{inner}\n\n" if ends_block else inner


def _docx(path: Path) -> str:
    require_extra("documents", f"Reading {path}", "docx")
    import docx

    with foreign_file(path, "a DOCX document"):
        return _tidy(_word_text(docx.Document(str(path)).element.body))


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
    return _html if start.startswith((b"<!doctype html", b"<html")) else _BY_SUFFIX.get(inner_suffix(path))
