import json
import random

import pytest
import yaml

from retro_dqn.config import documents
from retro_dqn.config.schedules import value_at
from retro_dqn.errors import FileError
from tests.support import ROOT, WARDEN, mutations

READERS = {"a.json": documents.read_json, "a.yaml": documents.read_yaml_mapping}
DOCUMENT = {"naïve name": {"rate": 0.5, "list": [1, 2]}}


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return READERS[name](tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_read_alike_however_they_were_saved(tmp_path, encoding, newline):
    texts = {
        "a.json": json.dumps(DOCUMENT, indent=1, ensure_ascii=False),
        "a.yaml": yaml.safe_dump(DOCUMENT, allow_unicode=True),
    }
    for name, text in texts.items():
        assert read(tmp_path, name, text.replace("\n", newline).encode(encoding)) == DOCUMENT


def test_yaml_reads_exponents_as_numbers(tmp_path):
    assert read(tmp_path, "a.yaml", "a: 1e-4\nb: 2E6") == {"a": 1e-4, "b": 2e6}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
BAD = {
    "trailing comma": ("a.json", '{\n"a": 1,\n}', "Remove the comma"),
    "comment": ("a.json", '{\n// why\n"a": 1}', "line 2, column 1: not JSON. Remove the comment"),
    "bare hex": ("a.json", '{"a": 0x10}', "in quotes"),
    "extra brace": ("a.json", "{}}", "last closing bracket"),
    "empty": ("a.json", "", "empty"),
    "twice": ("a.json", '{"a": 1, "a": 2}', "'a' twice"),
    "latin-1": ("a.json", b'{"\xe9": 1}', "UTF-8"),
    "deep": ("a.json", "[" * 40 + "]" * 40, "32 levels"),
    "very deep": ("a.json", "[" * 500_000, "32 levels"),
    "large": ("a.json", " " * (2 << 20), "1 MiB"),
    "yaml twice": ("a.yaml", "a: 1\na: 2", "line 2"),
    "yaml tab": ("a.yaml", "a:\n\tb: 1", "line 2"),
    "yaml tab's fix": ("a.yaml", "é:\n\tb: 1", "Replace the tab"),
    "no-break space": ("a.json", '{"a":\xa01}', "no-break space"),
    "yaml no-break space": ("a.yaml", "# a\nb:\xa01\nc: 2", "Line 2 has a no-break space"),
    "yaml list": ("a.yaml", "- a", "key: value"),
    "yaml code": ("a.yaml", "a: !!python/object/apply:os.mkdir [ran]", "python/object"),
    "yaml date": ("a.yaml", "a: 2020-13-45", "cannot read"),
    "yaml deep": ("a.yaml", "a: " + "[" * 30_000, "32 levels"),
    "yaml large": ("a.yaml", "#" * 100_000, "64 KiB"),
    "yaml aliases": ("a.yaml", LAUGHS, "10,000 values"),
    "yaml cycle": ("a.yaml", "a: &a [*a]", "10,000 values"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, case):
    name, content, words = BAD[case]
    with pytest.raises(FileError) as raised:
        read(tmp_path, name, content)
    assert name in str(raised.value) and words in str(raised.value)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "sample"),
    [("a.json", WARDEN / "scenario.json"), ("a.yaml", ROOT / "configs/cpu.yaml")],
)
def test_damaged_files_are_read_or_refused(tmp_path, name, sample):
    refused = 0
    for content in mutations(sample.read_bytes(), random.Random(0), 300):
        try:
            read(tmp_path, name, content)
        except FileError:
            refused += 1
    assert refused > 100


def test_schedules_are_linear_between_points_and_constant_beyond():
    points = [(10, 1.0), (20, 0.5), (120, 0.0)]
    assert [value_at(points, step) for step in (0, 10, 15, 20, 70, 999)] == [
        1,
        1,
        0.75,
        0.5,
        0.25,
        0,
    ]
