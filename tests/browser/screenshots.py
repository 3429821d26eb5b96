"""Regenerates docs/pictures: `python -m pytest tests/browser/screenshots.py`."""

import io
import subprocess
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from btd_site.demo.sittings import load_demonstration

OUTPUT_DIRECTORY = Path(__file__).parents[2] / "docs" / "pictures"
MAX_BYTES = 150_000


def save_image(name, image):
    path = OUTPUT_DIRECTORY / f"{name}.png"
    image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    assert path.stat().st_size < MAX_BYTES


def capture_region(page, first, last):
    """Return a screenshot from the top of selector `first` to the bottom of `last`."""
    page.wait_for_load_state("networkidle")
    upper, lower = (page.locator(selector).first.bounding_box() for selector in (first, last))
    top = max(upper["y"] - 12, 0)
    height = lower["y"] + lower["height"] + 4 - top
    clip = {"x": 0, "y": top, "width": page.viewport_size["width"], "height": height}
    return Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))


def render_pdf_page(page, url, number):
    """Return page `number` of the PDF at `url`, rendered by poppler."""
    command = ["pdftoppm", "-png", "-r", "56", "-singlefile", "-f", str(number), "-"]
    pdf = page.request.get(url, timeout=120_000).body()
    process = subprocess.run(command, input=pdf, capture_output=True, check=True)
    return Image.open(io.BytesIO(process.stdout))


def join_images(images, gap=14):
    width = sum(image.width + gap for image in images) + gap
    canvas, left = Image.new("RGB", (width, images[0].height + 2 * gap), "#e3e1da"), gap
    for image in images:
        canvas.paste(image, (left, gap))
        left += image.width + gap
    return canvas


def test_regenerate_screenshots(page, live_server, owner):
    owner.first_name = "Teacher"
    owner.save()
    bank, sitting = load_demonstration(owner)
    sitting_url = live_server.url + sitting.get_absolute_url()
    page.set_viewport_size({"width": 1180, "height": 1400})

    page.goto(f"{sitting_url}report/")
    save_image("overview", capture_region(page, "header", ".panel"))
    page.get_by_role("link", name="Pupil 04").click()
    save_image("pupil", capture_region(page, ".crumbs", ".card:has(.panels)"))
    page.goto(f"{sitting_url}?mode=totals")
    save_image("results", capture_region(page, ".tabs", "tbody tr:nth-child(6)"))

    page.goto(live_server.url + bank.get_absolute_url())
    page.get_by_role("button", name="Design a test").click()
    expect(page.get_by_role("region", name="Preview")).to_be_visible()
    save_image("design", capture_region(page, ".crumbs", "#picked-hard"))

    print_url = f"{live_server.url}{sitting.booklet.get_absolute_url()}print"
    pages = (("booklet", 1), ("booklet", 3), ("answer-sheet", 1))
    save_image(
        "paper",
        join_images(
            [
                render_pdf_page(page, f"{print_url}/{document}/", page_number)
                for document, page_number in pages
            ]
        ),
    )
