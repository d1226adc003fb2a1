"""MLflow's UI in a headless browser. RECOLAB_SCREENSHOT names a file for the docs' picture."""

import json
import os
import shutil
import sys
from urllib.parse import quote

import psutil
import pytest
from servers import answers, free_port, running
from toys import CLASSIFICATION, stored_runs

pytestmark = pytest.mark.browser


def test_two_runs_their_curves_and_the_champion(project, cli):
    from playwright.sync_api import expect, sync_playwright

    cli("train", "-m", *CLASSIFICATION, "model=bdt,knn")
    runs = stored_runs("model")
    cli("promote", runs[0].info.run_id, "--name", "photon-id")
    port = free_port()
    url, experiment = f"http://127.0.0.1:{port}", runs[0].info.experiment_id
    command = [sys.executable, "-m", "recolab", "ui", "--port", port]
    with (
        running(command, project / "log", lambda: answers(f"{url}/health")) as server,
        sync_playwright() as driver,
    ):
        processes = [
            psutil.Process(server.pid),
            *psutil.Process(server.pid).children(recursive=True),
        ]
        listening = {
            c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"} and len(processes) <= 3

        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1300, "height": 800})
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        expect.set_options(timeout=60_000)

        page.goto(f"{url}/#/experiments/{experiment}/runs?workflowType=machine_learning")
        expect(page.get_by_text("grid of 2").first).to_be_visible()
        page.locator("[data-component-id='mlflow.assistant.chat_panel.close']").click()

        lists = {"runs": [run.info.run_id for run in runs], "experiments": [experiment]}
        chosen = "&".join(f"{name}={quote(json.dumps(ids))}" for name, ids in lists.items())
        page.goto(f"{url}/#/compare-runs?{chosen}")
        for name in "toy-bdt", "toy-knn", "val/auc":
            expect(page.get_by_text(name, exact=True).first).to_be_attached()

        curve = quote('"val/roc_curve"', safe="")
        page.goto(f"{url}/#/metric?{chosen}&metric={curve}&plot_metric_keys=[{curve}]&x_axis=step")
        for name in "toy-bdt", "toy-knn":
            expect(page.get_by_text(f"{name} (val/roc_curve)")).to_be_visible()
        expect(page.locator(".scatterlayer path.js-line").nth(1)).to_be_attached()
        page.screenshot(path=os.environ.get("RECOLAB_SCREENSHOT", "curves.png"))

        page.goto(
            f"{url}/#/experiments/{experiment}/runs/{runs[0].info.run_id}/artifacts/test/roc.png"
        )
        expect(page.locator("img[src^='data:image'], img[src^='blob:']").first).to_be_visible()

        page.goto(f"{url}/#/models/photon-id")
        expect(page.get_by_text("champion").first).to_be_visible()
