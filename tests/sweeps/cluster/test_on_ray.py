import csv
import ipaddress
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from benchmarks.isolation import ISOLATED
from retro_dqn.system.machine import usable_cores
from tests.support import QUICK, ROOT, WARDEN, Result, game_copy
from tests.survival.runs import assert_logs_go_only_forward, episodes_of, journal

STEPS = 400
SETTINGS = QUICK | {"steps": STEPS, "agent.threads": 1, "evaluation.episodes": 1}


def play_scene(name, sweep):
    if sys.version_info < (3, 11):
        pytest.skip("our Ray needs Python 3.11")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        assert not os.environ.get("CI"), "CI must be able to isolate Ray"
        pytest.skip("needs unshare, ip, and the right to make namespaces")
    Path("mine.yaml").write_text(yaml.safe_dump(sweep))
    Path("home").mkdir()
    with tempfile.TemporaryDirectory() as short:  # a socket's path holds 107 bytes
        own = {"PYTHONPATH": str(ROOT), "TMPDIR": short, "HOME": str(Path("home").resolve())}
        command = [*ISOLATED, sys.executable, "-m", "tests.sweeps.cluster.scenes", name]
        done = subprocess.run(
            command, env=os.environ | own, capture_output=True, text=True, timeout=400
        )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_local_sweep_stays_private_and_survives_ctrl_c_a_weak_trial_and_failures(cli):
    varied = {"env.max_steps", "replay.capacity_steps"}
    too_large = {"capacity_steps": 10**12}
    Path("weak.yaml").write_text("env: {max_steps: 2}")
    Path("doomed.yaml").write_text("env: {max_steps: 1000}")
    Path("failing.yaml").write_text(yaml.safe_dump({"replay": too_large}))
    Path("base.yaml").write_text("{env: {max_steps: 15}, replay: {capacity_steps: 2000}}")
    seen = play_scene(
        "one_machine",
        {
            "games": [{"game": str(WARDEN), "scenario": str(paid_for_time())}],
            "seeds": [1],
            "config": "base.yaml",
            "set": {key: SETTINGS[key] for key in SETTINGS.keys() - varied},
            "grid": {"config": [[], "weak.yaml", "doomed.yaml", "failing.yaml"]},
            "resources": {"cpus": usable_cores()},
            "asha": {"grace_steps": 40, "reduction": 100},
            "score_episodes": 2,
            "restarts": 0,
        },
    )

    assert seen["listening"] and 8265 not in seen["listening"]  # the dashboard's port
    for address in map(ipaddress.ip_address, seen["addresses"]):
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback
    assert seen["attempts_to_leave"] == 0 and seen["left_by_a_kill"] == []
    assert not list(Path("home").glob("*ray*"))

    interrupted, continued = Result(*seen["interrupted"]), Result(*seen["continued"])
    assert interrupted.status == 130 and "same command goes on" in interrupted.err
    assert continued.status == 0, continued.err
    assert "detailed results" not in continued.err  # Tune's talk
    good, weak, doomed, failing = continued.json["trials"]
    assert (good["status"], good["steps"], good["mean_return"]) == ("finished", STEPS, 60)
    assert [entry["step"] for entry in journal("resume", good["run_dir"])] == seen["saved"] != [0]
    assert_logs_go_only_forward(len(episodes_of(good["run_dir"])), good["run_dir"])
    assert (weak["status"], weak["mean_return"]) == ("stopped", 8) and weak["steps"] < STEPS
    assert doomed["status"] == "failed" and "died" in doomed["error"]
    assert failing["status"] == "failed" and "replay.capacity_steps" in failing["error"]
    with Path(continued.json["sweep_dir"], "ranking.csv").open() as file:
        ranked = [(row["set config"], row["mean_return"]) for row in csv.DictReader(file)]
    assert ranked == [
        ("[]", "60.0"),
        ("weak.yaml", "8.0"),
        ("doomed.yaml", ""),
        ("failing.yaml", ""),
    ]

    assert cli("play", weak["run_dir"], "--json").json["returns"] == [8]
    assert len(cli("report", good["run_dir"], weak["run_dir"], "--json").json["groups"]) == 2
    best = cli("train", "--config", continued.json["best_config"], "--steps", 30, "--json")
    assert best.json["mean_return"] == 60


def paid_for_time():
    path = Path("time.json").resolve()
    path.write_text('{"reward": {"time": {"reward": 1}}}')
    return path


def test_a_trial_outlives_its_node_and_comes_home_from_nodes_that_lack_the_game(cli, monkeypatch):
    Path("user").mkdir()
    monkeypatch.chdir("user")
    files = {
        "scenario.json": {"reward": {"script": "lua:pay"}, "scripts": ["pay.lua"]},
        "pay.lua": "function pay() return 1 end",
    }
    game_copy("Mine-GbAdvance", files)
    settings = SETTINGS | {"checkpoint.every_minutes": 0.001}
    sweep = {"games": ["./Mine-GbAdvance"], "seeds": [1, 2], "set": settings, "score_episodes": 2}
    seen = play_scene("two_nodes", sweep)

    refused, ended = Result(*seen["refused"]), Result(*seen["ended"])
    assert refused.status == 1 and "Give --storage" in refused.json["error"]
    assert "Install retro-dqn[cluster] 99" in Result(*seen["mismatched"]).json["error"]
    assert ended.status == 0 and "resumes from its checkpoint" in ended.err
    first, second = ended.json["trials"]
    (head,) = first["nodes"]
    assert second["nodes"][0] != head and second["nodes"][1:] == [head]
    (resumed,) = journal("resume", second["run_dir"])
    assert seen["killed_after_step"] <= resumed["step"] < STEPS
    for trial in (first, second):
        assert (trial["status"], trial["steps"], trial["mean_return"]) == ("finished", STEPS, 160)
        assert Path(trial["run_dir"]).parent == Path("runs")
        assert_logs_go_only_forward(len(episodes_of(trial["run_dir"])), trial["run_dir"])
    assert not list(Path("../storage").iterdir())

    assert cli("eval", second["run_dir"], "--episodes", 1, "--json").json["returns"] == [160]
    assert cli("train", "--resume", second["run_dir"], "--steps", STEPS + 20, "--json").status == 0
