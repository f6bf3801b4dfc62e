import subprocess
import sys
from pathlib import Path

import pytest

from farm.commands import COMMANDS, main, parse
from farm.commands.job_file import read_job
from farm.commands.running import check_settings
from farm.models.gmm import Gmm

JOBS = Path(__file__).parents[2] / "jobs"


def test_help_and_option_errors_import_nothing_heavy():
    code = f"""
import contextlib, sys
from farm.commands import main
for command in {list(COMMANDS)}:
    for option in ("--help", "--nonsense"):
        with contextlib.suppress(SystemExit):
            main([command, option])
print("loaded:", *{{"numpy", "pandas", "numba", "ray", "mlflow", "tensorflow"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "loaded:"


@pytest.mark.parametrize("job", sorted(JOBS.glob("*.yaml")), ids=lambda job: job.stem)
def test_every_shipped_job_has_valid_options(job):
    options = parse([read_job(job)["command"], "--job", str(job)])
    assert options.group_by == "speaker"
    if hasattr(options, "model"):
        check_settings(options)


def test_the_thesis_job_is_table_7_1():
    options = parse(["calibrate", "--job", str(JOBS / "thesis-gmm.yaml")])
    assert Gmm.grid(dict(options.set)) == Gmm.grid(Gmm.space)
    assert len(Gmm.grid(Gmm.space)) == 135


def test_typed_options_override_the_job_and_its_labels_stay_text(tmp_path):
    job = tmp_path / "job.yaml"
    job.write_text(
        "command: calibrate\nseed: 3\nskip_bad: true\ndialects: [no, 007, 'a,b']\n"
        "set: {components: [1, 2], cepstra: 8}\n"
    )
    options = parse(["calibrate", "--seed", "4", "--job", str(job), "--set", "components=5"])
    assert (options.seed, options.skip_bad, options.dialects) == (4, True, ["no", "007", "a,b"])
    assert dict(options.set) == {"components": ["5"], "cepstra": ["8"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("calibrate --set mixtures=4", "Use one of: components, cepstra"),
        ("calibrate --set components=many", "expected a value like 64"),
        ("calibrate --set components=0", "from 1 to"),
        ("calibrate --model auto --set depth=1", "auto (supervector"),
        ("calibrate --job absent.yaml", "absent.yaml"),
        (f"ensemble --job {JOBS}/thesis-gmm.yaml", "farm calibrate --job"),
        ("ensemble --calibration absent", "holds no result.json"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(arguments, message, capsys):
    assert main(arguments.split(" ", 2) if "--job" in arguments else arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_no_command_gives_the_list_and_an_unknown_option_its_command_s_usage(capsys):
    with pytest.raises(SystemExit):
        parse([])
    assert COMMANDS["distances"] in " ".join(capsys.readouterr().out.split())
    with pytest.raises(SystemExit):
        parse(["evaluate", "model", "--corpus", "new.csv"])
    assert "MODEL MANIFEST" in " ".join(capsys.readouterr().err.split())
