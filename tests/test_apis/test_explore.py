"""The page, in headless Chromium."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from tiny import command

from mv3dmae.apis import Inferencer, ShapeIndex, explore, fit
from mv3dmae.errors import InputError

MARKUP = '=1+1,"<img src=x onerror=document.title=1>$&<!--<script>.npy'


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=quiet, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def opened(browser):
    """Open `page.html` offline, and fail on any error in it or request from it."""
    context, faults = browser.new_context(offline=True), []

    def open_page(width=1280, height=800):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))
        page.goto(Path("page.html").absolute().as_uri())
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture
def index(shapes, encoder):
    shutil.copy("shapes/chair/0.npy", Path("shapes/chair", MARKUP))
    index = ShapeIndex.create("index", model=encoder, pose="upright", up="z")
    index.update(shapes)
    return index


def listed(page, where="#list"):
    return [card.get_attribute("title") for card in page.locator(f"{where} .card button").all()]


def test_labels_given_by_keyboard_are_saved_as_text_and_fit(index, encoder, opened):
    command("explore", "index", "--out", "page.html")
    page = opened()
    assert page.title() == "shapes" and f"chair/{MARKUP}" in listed(page)
    for word, label in (("chair/", "=seat, soft"), ("TABLE/", "tisch ü")):
        page.locator("#list button").first.focus()
        page.keyboard.press("/")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(word)
        page.locator("#all").press("Enter")
        page.keyboard.press("l")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(label + "\n")
    with page.expect_download() as download:
        page.locator("#save").press("Enter")
    download.value.save_as("labels.csv")
    with Path("labels.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [row["label"] for row in rows] == ["'=seat, soft"] * 7 + ["tisch ü"] * 6

    Path("shapes").rename("moved")
    command("fit", "moved", "--labels", "labels.csv", "--out", "m.pth", "--model", encoder)
    assert Inferencer("m.pth")("moved/chair/3.npy")[0].pred_class == "=seat, soft"


def test_neighbours_duplicates_and_the_map(index, opened):
    explore(index, "page.html")
    page = opened()
    page.get_by_title("table/2.npy").press("Enter")
    assert listed(page, "#related")[0] == "table/2.npy"
    (found,) = index.search("shapes/table/2.npy", k=4)
    searched = {f"{match.path.parent.name}/{match.path.name}" for match in found.matches}
    assert searched <= set(listed(page, "#related"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("#related button").nth(1)).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_title("table/2.npy").last).to_be_focused()

    page.select_option("#show", "duplicates")
    assert listed(page) == ["chair/0.npy", f"chair/{MARKUP}"]
    page.select_option("#show", "all")
    box = page.locator("canvas").bounding_box()
    page.keyboard.down("Shift")
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + box["height"] - 2)
    page.mouse.up()
    page.keyboard.up("Shift")
    expect(page.locator("#selected")).to_have_text("19 selected")
    x, y = page.evaluate("onMap(shapes[1])")
    page.locator("canvas").click(position={"x": x, "y": y})
    expect(page.locator("#name")).to_contain_text("bottle/")


def test_the_least_certain_come_first_and_a_phone_shows_everything(index, encoder, opened):
    shutil.copytree("shapes", "two", ignore=shutil.ignore_patterns("bottle"))
    fit("two", "m.pth", model=encoder, up="z")
    command("explore", "index", "--out", "page.html", "--model", "m.pth")
    page = opened(360, 740)
    assert {name.split("/")[0] for name in listed(page)[:6]} == {"bottle"}
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for control in ("#filter", "#show", "#label", "#save", "canvas", "#list button >> nth=0"):
        expect(page.locator(control)).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_small_collections_and_a_users_own_page(count, shapes, encoder, opened):
    index = ShapeIndex.create("index", model=encoder)
    Path("few").mkdir()
    for number in range(count):
        shutil.copy(shapes / f"chair/{number}.npy", "few")
    index.update("few")
    assert explore(index, "page.html") == explore(index, "page.html") == len(listed(opened()))
    Path("mine.html").write_text("<p>Mine")
    with pytest.raises(InputError, match=r"mine\.html"):
        explore(index, "mine.html")
