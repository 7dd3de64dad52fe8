from pathlib import Path

import pytest

from retro_dqn.config.layers import (
    CASES,
    Layer,
    assignment_layer,
    file_layer,
    flags_layer,
    game_choice,
    last_value,
    merge_layers,
    preset_names,
)
from retro_dqn.config.other_names import KEY_BY_OTHER_NAME
from retro_dqn.config.presets import by_dotted_key
from retro_dqn.errors import UserError
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.settings.combinations import require_sensible
from tests.support import config_with, game_copy, spec_of, write_files


def with_sets(*assignments):
    return merge_layers([file_layer("cpu"), *map(assignment_layer, assignments)])


@pytest.mark.parametrize("preset", preset_names())
@pytest.mark.parametrize("case", [None, *CASES])
def test_every_preset_makes_sense_and_names_its_warm_up(preset, case):
    for default in ("cpu", "gpu"):
        require_sensible(merge_layers([file_layer(default), file_layer(preset)], case))
    assert last_value([file_layer(preset)], "warmup_steps") is not None


@pytest.mark.parametrize("preset", ["cpu", "gpu", "classic", "nature", "rainbow", "btr"])
def test_a_preset_is_whole_and_inherits_nothing_from_the_default_below_it(preset):
    alone = merge_layers([file_layer(preset)])
    for default in ("cpu", "gpu"):
        assert merge_layers([file_layer(default), file_layer(preset)]) == alone


def test_nature_has_the_papers_settings():
    config = config_with({}, "nature")
    agent = config.agent
    assert (config.env.size, config.env.frame_stack, agent.double) == ((84, 84), 4, False)
    assert (agent.learning_rate, config.replay.capacity_steps) == ([(0, 2.5e-4)], 10**6)
    assert agent.target_sync_updates * agent.steps_per_update == 10_000


@pytest.mark.parametrize("case", [None, *CASES])
def test_curiosity_is_ppo_in_all_else(case):
    curious, plain = (
        merge_layers([file_layer("cpu"), file_layer(name)], case).model_dump()
        for name in ("curiosity", "ppo")
    )
    plain["env"]["no_progress_steps"] = None
    assert curious.pop("curiosity") != plain.pop("curiosity") and curious == plain


def test_a_file_extends_a_preset_or_a_file_beside_it():
    files = {"a/mine.yaml": "extends: base.yaml\nseed: 2", "a/base.yaml": "extends: PPO\nseed: 1"}
    write_files(Path(), files)
    config = merge_layers([file_layer("cpu"), file_layer("a/mine.yaml")], "vector_env")
    assert (config.seed, config.agent.algorithm, config.ppo.epochs) == (2, "ppo", 8)


@pytest.mark.parametrize(
    ("base", "words"), [("mine.yaml", "circle"), ("ppoo", "Did you mean 'ppo'"), ("[1]", "no file")]
)
def test_a_base_that_cannot_be_is_named(base, words):
    Path("mine.yaml").write_text(f"extends: {base}")
    with pytest.raises(UserError, match=f"mine.yaml: extends: .*{words}"):
        file_layer("mine.yaml")


def test_settings_under_when_hold_for_their_case_alone_and_yield_to_later_layers():
    mine = Layer("mine", {"seed": 1, "steps": 1, "when": {"atari_env": {"seed": 2, "steps": 2}}})
    layers = [file_layer("cpu"), mine, flags_layer(steps=3)]
    configs = [merge_layers(layers, case) for case in (None, "vector_env", "atari_env")]
    assert [(config.seed, config.steps) for config in configs] == [(1, 3), (1, 3), (2, 3)]


@pytest.mark.parametrize(
    ("assignments", "words"),
    [
        (["agent.algorithm=ppo"], "network.value=c51, network.dueling: only DQN"),
        (["agent.munchausen=true"], "agent.munchausen and agent.double"),
        (["curiosity.features=random"], "curiosity.features: needs agent.algorithm ppo"),
        (["curiosity.game_reward=0"], "curiosity.game_reward"),
        (["network.spectral_norm=true"], "network.spectral_norm"),
        (["agent.algorithm=ppo", "replay.prioritised=true"], "replay.prioritised: only DQN"),
        (["agent.algorithm=ppo", "ppo.rollout_steps=8"], "agent.batch_size"),
    ],
)
def test_a_senseless_combination_is_refused_by_name(assignments, words):
    with pytest.raises(UserError, match=words):
        require_sensible(with_sets(*assignments))


def test_classic_has_the_original_settings():
    config = config_with({}, "classic")
    assert (config.env.frame_skip, config.env.frame_stack, config.env.size) == (2, 1, None)
    assert (config.agent.optimiser, config.agent.learning_rate) == ("rmsprop", [(0, 1e-4)])
    assert (config.reward.clip, config.limits.episodes, config.seed) == (None, 10_000, 1)


def test_later_layers_win_and_keep_their_neighbours():
    Path("mine.yaml").write_text("agent: {batch_size: 7, n_step: 2}\nseed: 1")
    layers = [file_layer("CPU"), file_layer("mine.yaml"), assignment_layer("agent.n_step=9")]
    config = merge_layers([*layers, assignment_layer("seed=2"), flags_layer(seed=0, steps=None)])
    assert (config.agent.batch_size, config.agent.n_step, config.seed) == (7, 9, 0)
    assert config.agent.discount == with_sets().agent.discount


def test_an_integrations_overrides_lie_between_the_defaults_and_the_users(tmp_path):
    game = game_copy(
        tmp_path / "g", {"retro-dqn.yaml": "config: {env: {sticky: 0.1, frame_skip: 3}}"}
    )
    env = spec_of(game, {"env.frame_skip": 2, "env.actions": ["A"], "env.view": "screen"}).env
    assert (env.sticky, env.frame_skip) == (0.1, 2)


def test_any_limit_replaces_the_presets_length():
    assert with_sets().limits == with_sets().default_length
    assert with_sets("steps=1e6").limits.model_dump(exclude_none=True) == {"steps": 1_000_000}
    assert with_sets("stop_at=0").limits.minutes is None


def test_actions_are_replaced_whole_and_named_after_their_buttons():
    config = with_sets("env.actions={jump: A}", "env.actions=[tap B, LEFT + tap B]")
    assert config.env.actions == {"B": "tap B", "LEFT+B": "LEFT + tap B"}


def test_files_that_settings_choose_are_kept_beside_a_named_game():
    game = game_copy("Mine-GbAdvance", {"time.json": {"reward": {"time": {"reward": 1}}}})
    chosen = spec_of(game, {"scenario": "time.json"}).integration.scenario_path
    assert chosen.name == "time.json"
    for_another = Layer("test", {"game": "Airstriker-Genesis", "scenario": "time.json"})
    spec = resolve(Request(str(game), layers=[for_another]))[1]
    assert spec.integration.scenario_path.name == "scenario.json"


def test_another_game_drops_the_files_chosen_for_the_last():
    first = Layer("run", {"game": "A", "rom": "a.gba"})
    assert game_choice([file_layer("cpu"), first, flags_layer(game="A")]).rom == "a.gba"
    assert game_choice([file_layer("cpu"), first, flags_layer(game="B")]).rom is None


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("agent.bach_size=3", ["agent.bach_size", "Did you mean 'batch_size'"]),
        ("learning_rate=0.1", ["Did you mean 'agent.learning_rate'"]),
        ("env.batch_size=3", ["Did you mean 'agent.batch_size'"]),
        ("agent.lr=0.1", ["Did you mean 'agent.learning_rate'"]),
        ("gamma=0.9", ["Did you mean 'agent.discount'"]),
        ("agent.xyz=1", ["Choose from: algorithm, discount"]),
        ("warmup=3", ["Did you mean 'warmup_steps'"]),
        ("agent.batch_size=many", ["agent.batch_size", "integer", "'many'"]),
        ("agent.batch_size=true", ["agent.batch_size", "cannot be true"]),
        ("agent.batch_size=0", ["greater than or equal to 1"]),
        ("agent.discount=.nan", ["agent.discount"]),
        ("agent.loss=hubber", ["Did you mean 'huber'"]),
        ("agent.epsilon=[[5, 1], [2, 0]]", ["agent.epsilon", "rising"]),
        ("agent.epsilon=fast", ["agent.epsilon", "[step, value]"]),
        ("network.convolutions=[{chanels: 1, kernel: 1, stride: 1}]", ["Did you mean 'channels'"]),
        ("agent=3", ["agent", "keys"]),
        ("version=3", ["Upgrade"]),
        ("when.atari={seed: 1}", ["when:", "atari_env"]),
        ("when=3", ["when:"]),
        ("when=[[1]]", ["when:"]),
        ("steps", ["KEY=VALUE"]),
    ],
)
def test_a_bad_key_is_named_with_its_fix(assignment, words):
    with pytest.raises(UserError) as raised:
        with_sets(assignment)
    assert all(word in str(raised.value) for word in [f"--set {assignment}", *words]), raised.value


def test_a_misspelt_preset_gets_the_nearest():
    with pytest.raises(UserError, match="Did you mean 'classic'"):
        file_layer("clasic")


def test_a_word_in_any_case_and_a_number_in_any_form_read_as_the_clean_ones():
    typed = {"env.colour": "RGB", "network.value": "Scalar", "reward.clip": "Auto", "version": "1"}
    typed |= {"env.size": ["64", 32.0], "agent.epsilon": "0.5", "agent.batch_size": "32.0"}
    clean = {"env.colour": "rgb", "network.value": "scalar", "reward.clip": "auto"}
    clean |= {"env.size": [64, 32], "agent.epsilon": 0.5, "agent.batch_size": 32}
    assert config_with(typed) == config_with(clean)


@pytest.mark.parametrize("preset", ["nature", "rainbow", "btr", "curiosity"])
def test_the_papers_presets_cut_no_episode_for_lack_of_reward(preset):
    env = merge_layers([file_layer("cpu"), file_layer(preset)], "atari_env").env
    assert (env.no_progress_steps, env.max_steps * env.frame_skip) == (None, 108_000)


def test_each_key_that_is_suggested_for_another_librarys_name_exists():
    keys = by_dotted_key(config_with({}).model_dump(), ())
    assert set(KEY_BY_OTHER_NAME.values()) <= keys.keys()
