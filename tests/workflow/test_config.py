import pytest

from seldflow import SeldflowError
from seldflow.config.loading import read_config


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "config.yaml").write_bytes(text.encode())
        return read_config(tmp_path / "config.yaml")

    return read


def test_experiments_override_and_extend_section_by_section(read):
    config = read(
        "\ufefftraining: {steps: 5, learning_rate: 1e-4}\r\nmodel:\r\nexperiments:\r\n"
        "  b: {extends: 2023, teacher: 2023, training: {acs: no}}\r\n"
        "  2023: {training: {steps: 7}, paper: {T: [1, 2, 3, 4, 5]}}\r\n"
    )
    child = config.experiments["b"]
    assert (config.listed, list(config.experiments)) == (["b", "2023"], ["2023", "b"])
    assert (child.training.steps, child.training.learning_rate, child.training.acs, child.paper) == (
        7,
        1e-4,
        False,
        {},
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trainning: {}", "trainning: unknown key. Did you mean `training`"),
        (
            "experiments: {a: {training: {Steps: 1}}}",
            "experiments.a.training.Steps: unknown key. Did you mean `steps`",
        ),
        ("training: {steps: many}", "training.steps: .*integer"),
        ("training:\n  learning_rate: 0,001", "training.learning_rate: .*number.*'0,001'"),
        ("seeds: [1]\nseeds: [2]", "line 2: `seeds` is set twice"),
        ("model:\n\tvideo: true", "line 2: .*not tabs"),
        ("classes: [Dog, dog]", "classes: 'dog' appears twice"),
        ("experiments: {a: {teacher: b}}", "no experiment 'b'"),
        ("experiments: {a: {teacher: b}, b: {teacher: a}}", "circle: a -> b -> a"),
        ("experiments: {a: {extends: a}}", "circle: a -> a"),
        ("experiments: {../a: {}}", "names a folder"),
        ("experiments: {a: {}, b: {teacher: a, features: {kind: mic-gcc}}}", "must take the same features"),
        ("experiments: {a: {}, b: {ensemble: [a], prediction: {overlap: 0}}}", "`prediction` would have no"),
        (
            "experiments: {a: {training: {start_from: a.pt}, model: {layers: 1}}}",
            "model.layers would have no",
        ),
        ("model: {steered: true}\nfeatures: {kind: mic-gcc}", "mic-gcc has no intensity vectors"),
        ("experiments: {a: {model: {name: wang-1, pool_early: true}}}", "pool_early would have no effect"),
        ("synthesis: {rooms: [{count: 0}]}", r"rooms.0.simulated.count: [^\n]*$"),
        ("training: {steps: 0}", "would be untrained"),
        ("classes: [Dog]\ndecoding: {fusion: true}", "no class has a keypoint"),
        ("metrics: 2024", "distance: true"),
        ("a: " + "[" * 50 + "]" * 50, "limit of 20 levels"),
        ("a: " + "[" * 100_000, "(limit of 20 levels|nesting depth)"),
        (BOMB, "200,000 values"),
        ("a: &a [*a]", "200,000 values"),
        ("#" * 2_000_000, "limit of 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(SeldflowError, match=f"config.yaml.*{message}"):
        read(text)
