import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
import yaml

import retro_dqn
from retro_dqn.errors import UserError
from retro_dqn.runs.checkpoint import newest_checkpoint
from retro_dqn.runs.folder import RunFolder
from tests.support import (
    FIXTURES,
    QUICK,
    WARDEN,
    game_copy,
    mutations,
    warden_state,
    write_files,
)
from tests.survival.runs import (
    RUN,
    assert_logs_go_only_forward,
    checkpoints,
    episodes_of,
    flattened,
    journal,
    same_weights,
    saved_state,
)

STORED_RUN = FIXTURES / "formats/v1/run"


@pytest.fixture
def run(quick_run):
    """A finished run's copy, so every test here also resumes a moved folder."""
    return shutil.copytree(quick_run.run_dir, RUN)


def test_what_was_saved_is_all_restored(run, quick_run, cli):
    result = cli("train", "--resume", run, "--json")
    assert "reached its limit" in result.err
    assert result.json["best_evaluation"]["returns"] == quick_run.best_evaluation.returns
    before, after = (dict(flattened(saved_state(path))) for path in (quick_run.run_dir, run))
    assert {"agent/optimiser/0/exp_avg_sq", "agent/target/head.weight", "frames"} < set(before)
    assert [key for key in before if before[key] != after[key]] == []


def test_a_resumed_run_goes_on_where_it_stopped(run, quick_run):
    result = retro_dqn.train(resume=run, steps=1001)
    assert (result.steps, result.frames, result.seed) == (1001, 4004, quick_run.seed)
    assert result.updates == (1000 - 100) // saved_config()["agent"]["steps_per_update"]
    assert episodes_of()[: quick_run.episodes] == episodes_of(quick_run.run_dir)
    assert_logs_go_only_forward(result.episodes)
    assert saved_state()["frames"][:50_000] == saved_state(quick_run.run_dir)["frames"][:50_000]
    assert [path.stem for path in checkpoints()] == [f"{601:013}", f"{1001:013}"]
    assert [entry["step"] for entry in journal("resume")] == [601]


def saved_config():
    return yaml.safe_load((RUN / "config.yaml").read_text())


@pytest.mark.usefixtures("brief_scoring")
def test_new_limits_replace_all_the_old_ones(run, quick_run):
    result = retro_dqn.train(resume=run, episodes=quick_run.episodes + 2)
    assert result.stopped_by == "episodes" and result.steps > 601
    assert saved_config()["steps"] is None


@pytest.mark.usefixtures("brief_scoring")
def test_a_run_that_saves_no_replay_warms_up_again():
    settings = QUICK | {"checkpoint.replay": False, "agent.steps_per_update": 10}
    settings |= {"agent.batch_size": 8}
    first = retro_dqn.train(steps=202, settings=settings, run_dir=RUN)
    assert saved_state()["frames"] == b"" and first.updates == 10
    assert retro_dqn.train(resume=RUN, steps=404).updates == 20


@pytest.mark.usefixtures("brief_scoring")
def test_a_gpu_runs_settings_resume_on_a_cpu(run, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    config = saved_config()
    config["device"], config["replay"]["devices"] = "cuda:1", ["cuda:0", "cuda:1"]
    (run / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    assert retro_dqn.train(resume=run, steps=700).steps == 700
    assert journal("resume")[0]["device"] == "cpu"


@pytest.mark.cuda
def test_a_gpu_run_resumes_on_a_cpu_and_back():
    updates = [retro_dqn.train(steps=500, device="cuda", settings=QUICK, run_dir=RUN).updates]
    for steps, device in ((900, "cpu"), (1300, "cuda")):
        updates.append(retro_dqn.train(resume=RUN, steps=steps, device=device).updates)
    assert updates == sorted(set(updates))


@pytest.mark.usefixtures("brief_scoring")
def test_a_damaged_checkpoint_falls_back_and_the_logs_follow(run, quick_run, cli):
    retro_dqn.train(resume=run, steps=751)
    newest = checkpoints()[-1]
    content = bytearray(newest.read_bytes())
    content[len(content) // 2] ^= 1
    newest.write_bytes(content)
    result = cli("train", "--resume", run, "--steps", 700, "--json")
    assert "Warning" in result.err and "is damaged" in result.err and "at step 601" in result.err
    assert newest.with_suffix(".damaged").read_bytes() == content
    assert_logs_go_only_forward(result.json["episodes"])


def test_a_cut_or_altered_checkpoint_is_whole_or_refused():
    run = RunFolder(shutil.copytree(STORED_RUN, RUN))
    (path,), whole, refused = checkpoints(), dict(flattened(saved_state())), 0
    for content in mutations(path.read_bytes(), random.Random(0), 400, within=300):
        path.write_bytes(content)
        try:
            newest_checkpoint(run)
        except UserError as error:
            assert "no whole checkpoint" in str(error) and path.exists()
            refused += 1
        else:
            assert dict(flattened(saved_state())) == whole
    assert refused > 200


def rewrite_checkpoint(change):
    path = checkpoints()[-1]
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["state.json"])
    change(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"state.json": json.dumps(document)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda document: document.update(version=3), "Upgrade"),
        (lambda document: document["state"]["replay"].update(lengths=[9]), "does not fit"),
    ],
)
def test_a_newer_or_foreign_checkpoint_is_refused_and_kept(run, cli, change, words):
    rewrite_checkpoint(change)
    before = (checkpoints(), episodes_of())
    result = cli("train", "--resume", run, "--steps", 700)
    assert result.status == 1 and words in result.err and (checkpoints(), episodes_of()) == before


def test_a_version_1_run_resumes():
    before = saved_state(shutil.copytree(STORED_RUN, RUN))
    result = retro_dqn.train(resume=RUN, steps=400)
    assert result.updates > before["agent"]["updates"] > 0
    assert saved_state()["frames"][:9000] == before["frames"][:9000] != b""
    assert_logs_go_only_forward(result.episodes)


@pytest.mark.usefixtures("brief_scoring")
def test_a_changed_game_is_named_and_a_file_saved_again_is_no_change(cli):
    game = game_copy(Path("game"))
    retro_dqn.train(game, steps=10, settings=QUICK, run_dir=RUN)
    scenario, state = (WARDEN / "scenario.json").read_text(), bytearray(warden_state())
    state[-1] ^= 1
    for words, name, content in (
        ("the ROM", "rom.gba", (WARDEN / "rom.gba").read_bytes() + bytes(4)),
        ("the start state", "Fight.state", bytes(state)),
        ("the scenario", "scenario.json", {"reward": {"variables": {"boss": {"penalty": -9}}}}),
    ):
        write_files(game, {name: content})
        result = cli("train", "--resume", RUN, "--steps", 20)
        assert result.status == 1 and f"{words} ({game.resolve() / name}) changed" in result.err
        shutil.copy(WARDEN / name, game)
    saved_again = "\ufeff" + json.dumps(json.loads(scenario), indent=7).replace("\n", "\r\n")
    write_files(game, {"scenario.json": saved_again.encode(), "Fight.state": warden_state()})
    assert cli("train", "--resume", RUN, "--steps", 20).status == 0


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--set", "agent.n_step=2"], 1, "agent.n_step: cannot change"),
        (["--seed", 9], 1, "seed: cannot change"),
        (["--run-dir", "other"], 2, "goes with neither"),
        (["--resume", "."], 1, "is no run folder"),
    ],
)
def test_a_resume_that_cannot_be_is_refused_and_changes_nothing(run, cli, options, status, words):
    before = saved_config()
    result = cli("train", "--resume", run, *options)
    assert result.status == status and words in result.err and saved_config() == before


def test_a_run_records_what_it_was_made_with(quick_run):
    (entry,) = journal("start", quick_run.run_dir)
    assert (entry["seed"], entry["packages"]["torch"]) == (3, torch.__version__)
    assert entry["hashes"]["rom"] == hashlib.sha1((WARDEN / "rom.gba").read_bytes()).hexdigest()
    assert {"states", "scenario"} < set(entry["hashes"])


def test_load_checkpoints_and_evaluations_do_not_disturb_a_seed(monkeypatch):
    # Or a slow first checkpoint would put the next one off until the run is over.
    monkeypatch.setattr("retro_dqn.training.saver._LARGEST_SHARE_OF_TIME", 1)
    settings = QUICK | {"env.workers": 5, "agent.steps_per_update": 8, "agent.batch_size": 16}
    options = {"steps": 240, "seed": 7, "device": "cpu"}
    retro_dqn.train(**options, settings=settings, run_dir="calm")
    settings |= {"checkpoint.every_minutes": 0.0001, "evaluation.every_steps": 110}
    spin = [sys.executable, "-c", "while True: pass"]
    with subprocess.Popen(spin, preexec_fn=lambda: os.sched_setaffinity(0, {0})) as load:
        try:
            retro_dqn.train(**options, settings=settings, run_dir="busy")
        finally:
            load.kill()
    assert len(journal("checkpoint", "busy")) > 2 and same_weights("calm", "busy")
    calm, busy = ([row | {"seconds": 0} for row in episodes_of(run)] for run in ("calm", "busy"))
    assert calm == busy


@pytest.mark.usefixtures("brief_scoring")
def test_a_moved_game_is_named_by_its_old_path(cli):
    game = game_copy(Path("game"))
    retro_dqn.train(game, steps=2, settings=QUICK, run_dir=RUN)
    game.rename("moved")
    assert f"{game.resolve()}: does not exist" in cli("train", "--resume", RUN).err
    assert cli("train", "--resume", RUN, "--game", "moved").status == 0
