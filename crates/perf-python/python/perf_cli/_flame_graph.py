"""A flame graph, in a file or in a notebook."""

import base64
import html
import re
from pathlib import Path

from perf_cli._settings import StrPath

# In pixels. A taller graph scrolls.
MIN_HEIGHT = 480
MAX_HEIGHT = 720

# The viewer needs to be an SVG document of its own. Browsers limit the length of a `data:` address,
# and not that of a blob.
PAGE = """<!DOCTYPE html>
<iframe style="position: fixed; inset: 0; width: 100%; height: 100%; border: 0"></iframe>
<script>
const bytes = Uint8Array.from(atob("{base64}"), (character) => character.charCodeAt(0));
const graph = new Blob([bytes], {{ type: "image/svg+xml" }});
document.querySelector("iframe").src = URL.createObjectURL(graph);
</script>"""


class FlameGraph:
    """An SVG picture with hover, zoom and search, which a notebook shows as a cell's result."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def save(self, path: StrPath) -> None:
        """Writes it as a file for a browser."""
        Path(path).write_bytes(self.svg.encode())

    def _repr_html_(self) -> str:
        """The sandbox lets the viewer's script run, and keeps it from the notebook."""
        page = PAGE.format(base64=base64.b64encode(self.svg.encode()).decode())
        stated = re.search(r'<svg [^>]*height="(\d+)', self.svg)
        height = min(max(int(stated[1]), MIN_HEIGHT), MAX_HEIGHT) if stated else MAX_HEIGHT
        return (
            f'<iframe title="Flame graph" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
            f'style="width: 100%; height: {height}px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return "<perf_cli.FlameGraph, which a notebook shows and save() writes>"
