"""The status page in Chromium, with 50 repositories."""

from urllib.parse import unquote

import pytest

from seatrial.report.html import as_html
from seatrial.report.status import status_page
from seatrial.store.status import StatusReader
from tests.e2e.test_report_in_browser import Page
from tests.unit.report.builders import HOSTILE
from tests.unit.status.builders import NOW, fleet, status_of

pytestmark = pytest.mark.heavy

# Added by the test, without the page's policy, to learn how wide the browser laid it out.
MEASURE = (
    "<script>const page = document.documentElement;"
    "document.title += page.scrollWidth > page.clientWidth ? ' overflows' : ' fits'</script>"
)


def test_fifty_repositories_are_shown_and_every_link_leads_somewhere(tmp_path):
    reader = StatusReader(fleet(), NOW, 5)
    status = reader.read("seatrial")
    page = Page(status_page(status, "all #1-runs"), tmp_path)
    counts = [page.count(f"card repository {each}") for each in ("failed", "waived", "passed")]
    assert (counts, page.count("tagged"), page.count("trend")) == ([2, 2, 42], 150, 100)
    assert page.count("entry") == 5  # three queued runs, and two waivers
    reports = {f"all #1-runs/{each}.html": as_html(reader.result(each)) for each in status.run_ids}
    ids = {attributes.get("id") for _, attributes in page.elements}
    assert not [tag for tag, attributes in page.elements if "src" in attributes or tag == "link"]
    for link in {attributes["href"] for _, attributes in page.elements if "href" in attributes}:
        path, _, anchor = map(unquote, link.partition("#"))
        assert anchor in ids if not path else (f'id="{anchor}' if anchor else "") in reports[path]


def test_hostile_text_is_shown_does_nothing_and_widens_nothing(tmp_path):
    hostile, plain = (
        status_page(status_of(fleet(50, text)), "r") for text in (HOSTILE + "W" * 400, "x")
    )
    page = Page(hostile, tmp_path)
    assert page.title.startswith("Status")
    assert page.text.count("<script>document.title='taken'</script>") > 50
    assert [(tag, list(names)) for tag, names in page.elements] == [
        (tag, list(names)) for tag, names in Page(plain, tmp_path).elements
    ]
    unguarded = hostile.replace("Content-Security-Policy", "none")
    assert Page(unguarded + MEASURE, tmp_path).title == f"{page.title} fits"
