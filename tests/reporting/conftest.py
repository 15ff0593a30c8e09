import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fits import Q, fitted

import cogdiag as cd

LABELS = ["<b>", "$x$", "=1+1", "../x", "<script>alert(1)</script>", r"$\frac{$", "数学", "W" * 90]

# Elements that reach past the page's edge, or whose content spills out of their box.
_CLIPPED = """() => [...document.querySelectorAll('main, main *')].filter(e => {
    const box = e.getBoundingClientRect(), edge = document.documentElement.clientWidth;
    const spills = e.clientWidth && !e.matches('.bar') && e.scrollWidth > e.clientWidth + 1;
    return box.width && (box.left < -1 || box.right > edge + 1 || spills);
}).map(e => e.outerHTML.slice(0, 120))"""
# Short words that a table's narrow column has split over two lines.
_SPLIT = """() => [...document.querySelectorAll('th, td')].flatMap(cell => [...cell.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/\\b[a-z]{2,14}\\b/gi)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(word => word[0]))"""
_BROKEN = "() => [...document.images].filter(image => !image.naturalWidth).map(image => image.alt)"
_A4_LESS_MARGINS = 688


# Playwright runs an event loop while it is open, which other tests must not meet.
@pytest.fixture(scope="module")
def browse():
    """Open a local page, assert that it is sound at three widths, and return its text."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")

    def visit(path):
        page, faults, address = browser.new_page(offline=True), [], path.resolve().as_uri()
        page.on("request", lambda r: r.url == address or r.url[:5] == "data:" or faults.append(r))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto(address)
        screens = [("screen", width) for width in (1200, 900, 360)]
        for media, width in (*screens, ("print", _A4_LESS_MARGINS)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(_CLIPPED) == [], width
            assert width < 900 or page.evaluate(_SPLIT) == []
        assert page.evaluate(_BROKEN) == []
        assert page.locator("b, script").count() == 0
        assert faults == []
        text = page.inner_text("body")
        page.close()
        return text

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield visit
        browser.close()


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The report of a preset's shared fit, written once."""
    folder = tmp_path_factory.mktemp("reports")
    return cache(lambda preset, method: cd.report(fitted(preset, method), folder / preset / method))


@pytest.fixture(scope="session")
def awkward():
    """A fit whose persons, items, rules and components all have labels that could be misread."""
    items = (*LABELS, *Q.items[len(LABELS) :])
    q = cd.QMatrix(items, (*LABELS[:3], LABELS[-1]), Q.weights)
    model = cd.MLTMD(q, {"<b>$y$": list(q.rules[:2]), "../y": list(q.rules[2:])})
    data = fitted("mltm-d", "ml").data
    responses = data.responses.copy()
    responses[-1] = -1
    persons = [f"pupil {label}" for label in LABELS] + ["../x", "Ann", "ann"]
    persons += [f"pupil-{n:03}" for n in np.arange(len(persons), len(responses))]
    data = replace(
        data,
        persons=persons,
        items=items,
        responses=responses,
        notes=("/home/ms-lee/year7.csv: read as Windows-1252.",),
        warnings=('No times for "pupil-100".',),
        source="/home/ms-lee/year7.csv",
    )
    return cd.fit(model, data, method="ml")


@pytest.fixture(scope="session")
def linking():
    rng = np.random.default_rng(1)
    first, second = rng.binomial(1, 0.6, (2, 60, 8))
    whole = rng.binomial(1, 0.2 + 0.7 * first * second)
    return cd.link(whole, {"<b>": first, "$x$": second})


@pytest.fixture(scope="session")
def comparison():
    first = fitted("lltm", "ml")
    return cd.compare({"<b>": first, "$x$": cd.fit(cd.Rasch(Q), first.data, method="ml")})
