"""The manual's commands and examples."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from farm.commands import parse
from farm.commands.running import check_settings

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M))


def run(command, folder, **variables):
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_command_in_the_manual_has_valid_options(monkeypatch):
    monkeypatch.chdir(PROJECT)
    script = "\n".join(blocks(page, "sh") for page in PAGES).replace("\\\n", "")
    lines = re.findall(
        r"^farm (.*?)(?: > .*)?$", script.replace("NAME.yaml", "thesis-gmm.yaml"), re.M
    )
    assert len(lines) > 30
    for line in lines:
        options = parse(shlex.split(line, comments=True))
        if options.command in ("calibrate", "ensemble", "spontaneous", "identity"):
            check_settings(options)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / (target or page.name)
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
        if not file.exists() or (anchor and anchor not in anchors):
            broken.append(f"{target}#{anchor}")
    assert not broken


@pytest.mark.slow
def test_the_commands_of_the_experiments_page_run(tiny_manifest, tmp_path):
    script = blocks(PROJECT / "docs/experiments.md", "sh")
    printed = run(["bash", "-ec", script], tmp_path, FARM_CORPUS=str(tiny_manifest))
    assert len(list(tmp_path.glob("results/*/report.html"))) == 6
    assert "CPU hours" in printed


@pytest.mark.slow
def test_the_python_examples_run(tmp_path):
    code = "\n".join(
        blocks(PROJECT / "docs" / page, "python") for page in ("python.md", "networks.md")
    )
    assert "'model': 'nearest-mean'" in run([sys.executable, "-c", code], tmp_path)
    assert (tmp_path / "results/words/report.html").is_file()


@pytest.mark.slow
def test_the_wheel_runs_the_main_job_outside_the_checkout(tiny_manifest, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    run(["cp", "-R", "farm", "pyproject.toml", "README.md", source], PROJECT)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    run([*pip, "--target", site, source], tmp_path)
    variables = {"PYTHONPATH": str(site), "FARM_CORPUS": str(tiny_manifest)}
    where = run([sys.executable, "-c", "import farm; print(farm.__file__)"], tmp_path, **variables)
    assert where.startswith(str(site))
    options = [
        "--model",
        "gmm",
        "--words",
        "kaka",
        "--set",
        "cepstra=8",
        "--set",
        "delta_window=3",
        "--out",
        "out",
    ]
    run([sys.executable, "-m", "farm.calibrate", *options], tmp_path, **variables)
    assert "<svg" in (tmp_path / "out/report.html").read_text()
