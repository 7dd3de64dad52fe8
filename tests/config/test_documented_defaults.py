import re

import yaml

from retro_dqn.config.layers import file_layer, merge_layers
from tests.support import ROOT, layers_of


def test_the_manual_gives_the_true_defaults():
    page = (ROOT / "docs/configuration.md").read_text()
    defaults = re.findall(r"^\| `([\w.]+)` \| `([^`]+)` \|", page, re.MULTILINE)
    assert len(defaults) > 70
    for key, text in defaults:
        presets = [file_layer(name) for name in ["cpu", *["ppo"] * key.startswith("ppo.")]]
        documented = merge_layers([*presets, *layers_of({key: yaml.safe_load(text)})])
        assert documented.model_dump() == merge_layers(presets).model_dump(), key
