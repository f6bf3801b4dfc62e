"""The shipped cluster files, brought up by `ray up` on the hosts of `lab.py`."""

import base64
import json
import os
import shutil
import sys
from urllib.parse import parse_qs

import pytest
import yaml

from tests.cluster.lab import ADDRESSES, HOME, MOTO, PROJECT, REGION, TOOLS, USER, Lab, wait_for

pytestmark = pytest.mark.slow
JOB = {"command": "calibrate", "model": "gmm", "folds": "3,2", "group-by": "speaker"}
JOB |= {"words": "kaka,lär", "set": {"components": [2, 4], "cepstra": [10], "delta_blocks": [1]}}
LAPTOP_RUNS = """import sqlite3
query = "SELECT status FROM runs JOIN tags USING (run_uuid) WHERE key = 'farm.key'"
answer = sqlite3.connect("/mnt/farm-home/mlflow.db").execute(query).fetchall()"""


@pytest.fixture
def lab(tmp_path, tiny_manifest):
    able = sys.platform == "linux" and os.geteuid() == 0 and all(map(shutil.which, TOOLS))
    if not able and not os.environ.get("CI"):
        pytest.skip(f"needs root on Linux, with {', '.join(TOOLS)}")
    with Lab() as lab:
        lab.build(tmp_path, hidden=tmp_path.parent)
        shutil.copytree(tiny_manifest.parent, lab.laptop.home / "corpus")
        yield lab


def nodes(lab):
    code = "import ray; ray.init('auto'); answer = [n['NodeManagerAddress'] for n in ray.nodes()]"
    return sorted(lab.head.python(code))


def assert_dashboard_is_private(lab):
    assert "127.0.0.1:8265 " in lab.head.run("ss -ltn")[0]
    ask = "import requests; answer = requests.get('http://127.0.0.1:8265/api/jobs/').status_code"
    assert lab.head.python(ask) == 401


def test_a_calibration_on_a_worker_that_has_no_files(lab):
    text = (PROJECT / "clusters/local.yaml").read_text()
    for blank, value in [("HEAD_ADDRESS", "head"), ("WORKER_ADDRESS", "worker")]:
        text = text.replace(blank, ADDRESSES[value])
    cluster = yaml.safe_load(text.replace("ssh_user: USER", f"ssh_user: {USER}"))
    # With no cores on the head, every extraction and fit must run on the worker.
    (start,) = cluster["head_start_ray_commands"]
    cluster["head_start_ray_commands"] = [f"""RAY_OVERRIDE_RESOURCES='{{"CPU": 0}}' {start}"""]
    laptop = lab.laptop
    (laptop.home / "local.yaml").write_text(yaml.safe_dump(cluster))
    (laptop.home / "job.yaml").write_text(yaml.safe_dump(JOB))
    (laptop.home / "long.yaml").write_text("command: calibrate\nsearch: grid\ngroup-by: speaker")
    submit = "farm submit --cluster ~/local.yaml"

    laptop.run("ray up -y ~/local.yaml")
    laptop.run("ray rsync-up ~/local.yaml ~/corpus/ '~/corpus/'")
    name, said = laptop.run(f"{submit} ~/job.yaml --corpus corpus/manifest.csv --detach")
    assert "billed" in said
    laptop.run(f"{submit} --follow {name.strip()} --out ~/fetched")  # over a new connection

    assert nodes(lab) == [ADDRESSES["head"], ADDRESSES["worker"]]
    assert_dashboard_is_private(lab)
    assert (lab.head.home / "farm-home").exists()
    lab.worker.run(f"test ! -e ~/corpus -a ! -e ~/farm-home -a ! -e {lab.head.home}")
    assert laptop.python(LAPTOP_RUNS) == [["FINISHED"]]
    alone = "farm calibrate --job ~/job.yaml --corpus ~/corpus/manifest.csv --workers 0"
    laptop.run(f"{alone} --out ~/alone")
    fetched, alone = (laptop.home / f"{run}/predictions.csv" for run in ("fetched", "alone"))
    assert fetched.read_text() == alone.read_text()

    _, said = laptop.run(f"{submit} ~/job.yaml --corpus absent.csv", status=2)
    assert "absent.csv" in said
    name, _ = laptop.run(f"{submit} ~/long.yaml --corpus corpus/manifest.csv --detach")
    follow = f"set -m; {submit} --follow {name.strip()} 2>~/followed &"
    interrupt = "until grep -qs Testing ~/followed; do sleep 0.2; done; kill -INT $!; wait $!"
    laptop.run(f"{follow} {interrupt}", status=130)
    assert "The job goes on" in (laptop.home / "followed").read_text()
    laptop.run(f"{submit} --stop {name.strip()}")
    assert laptop.run(f"{submit} --list")[0].split()[::2] == ["succeeded", "failed", "stopped"]
    assert "token" in laptop.run(f"RAY_AUTH_TOKEN=another {submit} --list", status=2)[1]
    laptop.run("ray down -y ~/local.yaml")
    assert "ray up" in laptop.run(f"{submit} --list", status=1)[1]
    wait_for(lambda: "raylet" not in lab.head.processes() + lab.worker.processes())


def test_aws_from_ray_up_to_ray_down(require, lab):
    require("moto")
    laptop = lab.laptop

    def aws(code):
        clients = "ec2, s3, stacks = map(boto3.client, ['ec2', 's3', 'cloudformation'])"
        return laptop.python(f"import boto3, pathlib, requests\n{clients}\n{code}")

    def instances():
        found = aws("answer = ec2.describe_instances()['Reservations']")
        return [instance for reservation in found for instance in reservation["Instances"]]

    recording = f"MOTO_RECORDER_FILEPATH={HOME}/requests MOTO_ENABLE_RECORDING=1"
    laptop.run(f"{recording} moto_server -H {ADDRESSES['laptop']} -p 5555 >~/moto.log 2>&1 &")
    wait_for(lambda: MOTO in (laptop.home / "moto.log").read_text())
    # Ray takes a key pair of this name if it finds one, and the hosts know this key.
    shutil.copy(lab.key, laptop.home / f".ssh/ray-autoscaler_{REGION}.pem")
    aws(f"""
key = open("{HOME}/.ssh/dialect-farm.pub").read()
ec2.import_key_pair(KeyName="ray-autoscaler_{REGION}", PublicKeyMaterial=key)
values = dict(SshFrom="203.0.113.7/32", BucketName="farm")
stacks.create_stack(
    StackName="dialect-farm",
    TemplateBody=open("clusters/aws-account.yaml").read(),
    Parameters=[dict(ParameterKey=k, ParameterValue=v) for k, v in values.items()],
    Capabilities=["CAPABILITY_NAMED_IAM"],
)
for path in filter(pathlib.Path.is_file, pathlib.Path("{HOME}/corpus").rglob("*")):
    s3.upload_file(path, "farm", f"corpora/{{path.relative_to('{HOME}')}}")
""")

    laptop.run("ray up -y clusters/aws.yaml")
    (head,) = instances()
    assert "InstanceLifecycle" not in head  # on demand
    assert head["IamInstanceProfile"]["Arn"].endswith("/dialect-farm-head")
    group = [entry["GroupId"] for entry in head["SecurityGroups"]]
    (firewall,) = aws(f"answer = ec2.describe_security_groups(GroupIds={group})['SecurityGroups']")
    openings = [
        (rule.get("ToPort"), source["CidrIp"])
        for rule in firewall["IpPermissions"]
        for source in rule["IpRanges"]
    ]
    assert openings == [(22, "203.0.113.7/32")]
    assert_dashboard_is_private(lab)

    (laptop.home / "job.yaml").write_text(
        yaml.safe_dump({"command": "calibrate", "search": "grid"})
    )
    _, said = laptop.run(
        "farm submit ~/job.yaml --cluster clusters/aws.yaml --detach "
        "--corpus s3://farm/corpora/corpus/manifest.csv --out s3://farm/results/one"
    )
    assert "billed, busy or idle, until `ray down clusters/aws.yaml`" in said
    # The job's pending trials are what makes the autoscaler launch a worker.
    wait_for(lambda: "raylet" in lab.worker.processes())
    wait_for(lambda: len(nodes(lab)) == 2)
    (worker,) = [found for found in instances() if found["InstanceId"] != head["InstanceId"]]
    assert worker["InstanceLifecycle"] == "spot"
    assert worker["SecurityGroups"] == head["SecurityGroups"]
    assert "IamInstanceProfile" not in worker
    listed = laptop.run("farm submit --list --cluster clusters/aws.yaml")[0]
    laptop.run(f"farm submit --follow {listed.split()[1]} --cluster clusters/aws.yaml --out ~/got")
    assert laptop.python(LAPTOP_RUNS) == [["FINISHED"]]

    laptop.run("ray down -y clusters/aws.yaml")
    assert {found["State"]["Name"] for found in instances()} == {"terminated"}
    assert "gmm" in laptop.run("FARM_HOME=~/new farm compare s3://farm/results/one")[0]
    assert {"ec2:RunInstances"} < ec2_calls_of_the_head(laptop.home / "requests") <= allowed()


def ec2_calls_of_the_head(recording):
    calls = set()
    for request in map(json.loads, recording.read_text().splitlines()):
        signature = request["headers"].get("Authorization", "")
        if "Credential=head/" in signature and "/ec2/" in signature:
            body = base64.b64decode(request["body"]).decode() if request["body_encoded"] else None
            calls.add("ec2:" + parse_qs(body or request["body"])["Action"][0])
    return calls


def allowed():
    template = yaml.safe_load((PROJECT / "clusters/aws-account.yaml").read_text())
    (policy,) = template["Resources"]["HeadRole"]["Properties"]["Policies"]
    return {action for rule in policy["PolicyDocument"]["Statement"] for action in rule["Action"]}
