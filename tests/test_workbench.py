"""`aerobust serve`, in Chromium. Set AEROBUST_SCREENSHOTS to a folder to keep pictures of it."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import httpx
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import aerobust

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(built):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("aerobust"), "serve", "--port", str(port)]
    with psutil.Popen(command, cwd=built, stdout=subprocess.PIPE, text=True) as process:
        assert "The workbench is at" in process.stdout.readline()
        yield f"http://127.0.0.1:{port}", process
        process.terminate()


@pytest.fixture
def page(server, request):
    if not BROWSER:
        pytest.skip("there is no chromium on the path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=BROWSER_FLAGS)
        page, outside = browser.new_page(viewport={"width": 1280, "height": 900}), []
        elsewhere = re.compile(rf"^(?!{re.escape(server[0])}/)")
        page.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))
        page.goto(server[0])
        yield page
        if folder := os.environ.get("AEROBUST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
        assert outside == []


def pictures(page):
    return page.locator("img[src*='file=']:visible")


def test_an_image_is_classified_as_the_command_does_and_attacked(page, built, monkeypatch):
    monkeypatch.chdir(built)
    chip = next((built / "my chips/<b>x").iterdir())
    name = aerobust("classify", chip).stdout.split("\t")[1]
    page.locator("input[type=file]").first.set_input_files(chip)
    expect(page.get_by_label("Verdict", exact=True)).to_have_value(
        re.compile(f"^{re.escape(name)}, ")
    )
    page.get_by_role("button", name="Attack", exact=True).click()
    expect(page.get_by_label("Verdict when attacked")).to_have_value(re.compile("detector score"))
    expect(pictures(page)).to_have_count(5)
    expect(page.get_by_text(re.compile(f"^{re.escape(name)} \\d+%")).last).to_be_visible()


def test_the_webcam(page):
    page.get_by_label("Capture from camera").click()
    page.get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('video')?.readyState === 4")
    page.get_by_label("capture photo").click()
    expect(page.get_by_label("Verdict", exact=True)).to_have_value(re.compile("detector score"))


def test_a_batch_has_the_reports_accuracy(page, built):
    clean = pd.read_parquet(built / "reports/evaluate/sar/0/predictions.parquet").query(
        "model == 'ensemble'"
    )
    page.get_by_role("tab", name="A batch").click()
    page.get_by_role("button", name="Test", exact=True).click()
    accuracy = (clean["label"] == clean["prediction"]).mean()
    expect(page.get_by_label("Result")).to_have_value(
        re.compile(f"^{accuracy:.1%} of {len(clean)} ")
    )
    expect(pictures(page)).to_have_count(1)


def test_landing_shows_each_step_for_a_pose_and_for_a_file(page, built):
    page.get_by_role("tab", name="Landing").click()
    page.get_by_role("tab", name="Your frame or video").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("choose a picture or a video first")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Click to upload or drop files").click()
    chooser.value.set_files(built / "my frames/images/clip0_0.jpg")
    expect(page.get_by_text("clip0_0")).to_be_visible()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(pictures(page)).to_have_count(4)
    page.get_by_role("tab", name="Rendered").click()
    page.get_by_role("button", name="Render", exact=True).click()
    expect(page.get_by_text("740.8").last).to_be_visible()  # The true distance: 0.4 NM.


def test_it_serves_only_itself_and_only_to_this_machine(server, built):
    address, process = server
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        assert client.get("/").status_code == 200
        for path in (built / "params.yaml", "params.yaml", "../" + built.name + "/dvc.yaml"):
            assert client.get(f"/gradio_api/file={quote(str(path), safe='')}").status_code == 403
        for header in ({"host": "other.test"}, {"origin": "http://other.test"}):
            assert client.get("/config", headers=header).status_code == 403
    assert {each.laddr.ip for each in process.net_connections()} == {"127.0.0.1"}
