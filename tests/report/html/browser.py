"""Opens a report in headless Chromium, and tells what the browser made of it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
)
PROBE = """<script id="probe">
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const cutOff = (text) => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return box.left < frame.left - 3 || box.right > frame.right + 3;
  };
  const seen = {
    heading: all("h1")[0].innerText,
    header: all("header")[0].innerText,
    charts: all("figure").filter((each) => each.querySelector("svg, .bars").clientHeight > 30)
      .map((each) => each.querySelector("h2").innerText),
    chartTexts: all("svg text, .bars span, .bars p").map((each) => each.textContent),
    cutOff: all("svg text").filter(cutOff).map((each) => each.textContent),
    cells: all("td").map((each) => each.textContent),
    tags: [...new Set(all("body *:not(#probe)").map((each) => each.localName))],
    fetched: performance.getEntriesByType("resource").map((each) => each.name),
    tooWide: document.documentElement.scrollWidth > innerWidth,
  };
  document.body.textContent = JSON.stringify(seen);
});
</script>"""


def seen_in_browser(report, width=1040):
    """The page's own ban on scripts is lifted: for the probe, and so that escaping alone must do."""
    text, found = re.subn(r'<meta http-equiv="Content-Security-Policy".*', "", report.read_text("utf-8"))
    assert found == 1
    probed = report.with_name("probed.html")
    probed.write_text(text + PROBE, "utf-8")
    profile = f"--user-data-dir={report.parent / 'profile'}"
    command = [CHROMIUM, *FLAGS, profile, f"--window-size={width},900", "--dump-dom", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
