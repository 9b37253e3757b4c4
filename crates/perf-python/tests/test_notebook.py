"""The flame graph in Chromium, in a page that stands for a notebook."""

import json
import os
import re
import subprocess
import unittest
import urllib.parse
from pathlib import Path

import perf_cli
from support import HOT_FUNCTION, record_hot

TITLE = '"></iframe></script><script>alert(1)</script> µ'

# Nothing outside the sandbox can look in, so this goes in with the graph and reports on the
# console. Frames have labels once the graph has been given its width.
PROBE = f"""<script><![CDATA[
const probed = {{ title: document.querySelector("h1").textContent, errors: [] }};
addEventListener("error", (event) => probed.errors.push(event.message));
const probing = setInterval(() => {{
  const texts = [...document.querySelectorAll("#frames text")];
  const hot = texts.find((text) => text.textContent === "{HOT_FUNCTION}");
  if (!hot) return;
  clearInterval(probing);
  hot.previousElementSibling.dispatchEvent(new MouseEvent("click", {{ bubbles: true }}));
  probed.address = location.hash;
  try {{ probed.notebook = top.document.title; }} catch (error) {{ probed.notebook = error.name; }}
  console.log("probed=" + encodeURIComponent(JSON.stringify(probed)));
}}, 10);
]]></script>"""

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --user-data-dir=chromium
    --enable-logging=stderr"""


def first_on_console(page):
    # As root, Chromium starts only without its own sandbox. The frame's is another matter.
    flags = FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else [])
    command = ["chromium", *flags, page.absolute().as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as chromium:
        try:
            return next(line for line in chromium.stderr if b":CONSOLE" in line).decode()
        finally:
            chromium.terminate()
            # The pipe ends when its last process has, and no longer writes to the folder.
            chromium.stderr.read()


class Notebook(unittest.TestCase):
    def test_a_large_graph_zooms_and_cannot_reach_the_notebook(self):
        record_hot()
        svg = perf_cli.open().flamegraph(title=TITLE).svg
        padding = f"<!-- {'x' * 3_000_000} -->"
        graph = perf_cli.FlameGraph(svg.replace("\n</svg>", f"{padding}{PROBE}</svg>"))
        page = Path("notebook.html")
        page.write_text(f"<!DOCTYPE html>{graph._repr_html_()}")

        logged = first_on_console(page)
        self.assertIn("probed=", logged)
        probed = json.loads(urllib.parse.unquote(re.search('probed=([^"]*)', logged)[1]))
        self.assertEqual(probed["title"], TITLE)
        self.assertEqual(probed["errors"], [])
        self.assertRegex(probed["address"], "&zoom=")
        self.assertEqual(probed["notebook"], "SecurityError")
