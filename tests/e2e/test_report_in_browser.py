"""The HTML report in Chromium."""

import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from seatrial.report.html import as_html
from tests.unit.report.builders import MARKUP, case, failed_case, hostile_result, result, short_case

pytestmark = pytest.mark.heavy

FLAGS = (
    "--headless --no-sandbox --disable-gpu --no-first-run --no-proxy-server --disable-sync "
    "--disable-background-networking --disable-component-update --disable-dev-shm-usage"
)


class Page(HTMLParser):
    """What the browser made of a document, after any script in it has run."""

    def __init__(self, html, folder):
        super().__init__()
        self.elements, self.text = [], ""
        chromium = shutil.which("chromium")
        assert chromium, "this test needs Chromium: apt-get install chromium"
        (folder / "report.html").write_text(html, encoding="utf-8")
        command = [chromium, *FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += [f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
        command += [(folder / "report.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()
        self.title = dom.partition("<title>")[2].partition("</title>")[0]
        self.feed(dom)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, classes):
        return sum(attributes.get("class") == classes for _, attributes in self.elements)


def test_a_hostile_log_line_is_shown_and_does_nothing(tmp_path):
    page = Page(as_html(hostile_result()), tmp_path)
    plain = Page(as_html(hostile_result("x")), tmp_path)
    assert page.title.startswith("failed")
    assert MARKUP in page.text
    assert [(tag, list(names)) for tag, names in page.elements] == [
        (tag, list(names)) for tag, names in plain.elements
    ]


def test_that_line_does_run_in_a_page_that_leaves_it_unescaped(tmp_path):
    script = MARKUP.partition("<img")[0]
    assert Page(f"<title>failed</title><pre>{script}", tmp_path).title == "taken"


def test_the_page_has_every_part_and_needs_nothing_else(tmp_path):
    page = Page(as_html(result(case(), failed_case(), short_case()), "seatrial rerun 4f"), tmp_path)
    assert (page.count("rank passed"), page.count("rank failed")) == (7, 1)
    assert (page.count("curve"), page.count("log"), page.count("region")) == (1, 1, 4)
    assert "$2.84" in page.text
    assert "seatrial rerun 4f" in page.text
    links = [a[name] for _, a in page.elements for name in ("href", "src") if name in a]
    ids = {f"#{a['id']}" for _, a in page.elements if "id" in a}
    assert links
    assert set(links) <= ids
