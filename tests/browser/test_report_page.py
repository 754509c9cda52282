"""The report, as its reader's phone shows it."""

from dmal_utils import Study

PHONE = 320  # pixels


def test_it_fits_a_phone_and_loads_nothing(page, folder):
    labels = {"age": "Age" * 30, "y": "<img src=x onerror='document.title=1'> in $ and $"}
    path = Study.open(folder / "study.toml", labels=labels).report(folder / "r.html", units=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": PHONE, "height": 700})
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.title() == page.inner_text("h1") == f"The effect of t on {labels['y']}"
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    assert page.locator(".lead").bounding_box()["y"] < 700
    assert page.locator(".dot").first.is_visible() and "secret39" in page.inner_text("main")
