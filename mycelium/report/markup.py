"""A note as HTML in which nothing is live but a link that the reader chooses to follow."""

import posixpath
from collections.abc import Mapping
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_MARKDOWN_NAMES = (".md", ".markdown", ".mdx")
_OUTSIDE = ("http://", "https://", "mailto:")
_PAGE_HEADING_LEVELS = 2
_MOST_GROWTH = 15

_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def render(path: str, body: str, anchors: Mapping[str, str]) -> Markup:
    """`anchors` gives the place on the page of each note that is shown."""
    if not path.lower().endswith(_MARKDOWN_NAMES) and "." in posixpath.basename(path):
        return Markup("<pre>{}</pre>").format(body)
    front, closed, rest = body.partition("\n---\n") if body.startswith("---\n") else ("", "", "")
    tokens = _markdown.parse(rest if closed else body)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(6, int(token.tag[1]) + _PAGE_HEADING_LEVELS)}"
        token.attrs.pop("style", None)  # a table's alignment, which the page's policy forbids
        for child in token.children or ():
            _disarm(child, path, anchors)
    html = Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
    if len(html) > _MOST_GROWTH * (len(body) + 100):  # as when one long link is referred to a thousand times
        return Markup("<pre>{}</pre>").format(body)
    return Markup("<pre>{}</pre>").format(front[4:]) + html if closed else html


def _disarm(token: Token, path: str, anchors: Mapping[str, str]) -> None:
    if token.type == "image":
        token.type, token.tag, token.content = "text", "", f"[image: {token.content} {token.attrs['src']}]"
    elif token.type == "link_open":
        target = str(token.attrs["href"])
        note = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(target.partition("#")[0])))
        if target.lower().startswith(_OUTSIDE):
            token.attrs = {"href": target, "title": target, "rel": "noopener noreferrer"}
        else:
            token.attrs = {"href": f"#{anchors[note]}"} if note in anchors else {"title": target}
