"""What a Snakemake user expects: targets, their own rules, modules, and Snakemake's options."""

import json
import re
import shutil

import pytest
import torch
from projects import TINY_MODEL, TINY_TRAINING, Project, small_project, write_network

A = "results/experiments/a/seed0"
OWN_RULE = f"""
import seldflow

include: seldflow.snakefile()

rule steps:
    input: "{A}/training.json", "{A}/model.pt"
    output: "steps.txt"
    shell: "grep '\\"steps' {{input[0]}} | head -1 > {{output}}"
"""


def test_each_public_path_builds_only_what_it_needs(tmp_path):
    project = small_project(tmp_path, experiments={"a": {}, "b": {"training": {"steps": 2}}}, seeds=[0, 1])
    made = project.run(f"{A}/model.pt")
    assert set(made) == {"audio_features", "labels", "train", "publish"}
    assert made["train"] == ["a, seed 0"]
    assert not any("fold4" in name for name in made["audio_features"])
    assert re.search(
        r"a, seed 0: step 2 of 4, loss [\d.]+, validation SELD [\d.]+, 0:00:\d\d left", project.output
    )
    assert [path.parent.name for path in project.folder.glob("runs/train/**/events.*")] == ["a, seed 0"]
    made = project.run(f"{A}/test")
    assert (set(made), made["predict"]) == (
        {"audio_features", "predict", "decode", "publish"},
        ["a, seed 0, test"],
    )
    assert "predict" not in project.run(f"{A}/test_scores.json")
    assert project.run("results/experiments/a/summary.csv")["train"] == ["a, seed 1"]
    assert len((project / "results/experiments/a/summary.csv").read_text().splitlines()) == 3
    assert not (project / "results/experiments/b").exists()


def test_a_users_rule_always_reads_the_current_model(small):
    (small / "Snakefile").write_text(OWN_RULE)

    def steps(**training):
        small.change(training=training)
        trained = small.snakemake("steps.txt").get("train", [])
        return int(re.search(r"\d+", (small / "steps.txt").read_text())[0]), len(trained)

    assert steps() == (4, 0)
    assert steps(steps=3) == (3, 1)
    assert steps() == (3, 0)
    assert "Nothing to be done" in small.output
    assert steps(steps=4) == (4, 0)
    shutil.rmtree(small / ".snakemake")
    assert steps(steps=3) == (3, 0)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (f"{A}/model.pt", "is no result of this config"),
        ("results/experiments/b/seed0/test/x.csv", "Name the folder"),
    ],
)
def test_what_cannot_be_kept_current_is_refused_as_an_input(small, path, message):
    (small / "Snakefile").write_text(OWN_RULE.replace(f'"{A}/training.json", "{A}/model.pt"', repr(path)))
    (small / path).touch()
    small.write(small.config | {"experiments": {"b": {"training": {"steps": 2}}}})
    small.snakemake("steps.txt", fails=True)
    assert message in small.output


def test_two_modules_with_their_own_configs_and_prefixes(tmp_path):
    generated = [{"path": "data", "generator": "projects:TinyDemo"}]
    config = {"datasets": generated, "classes": list("abcde"), "model": TINY_MODEL}
    modules = "".join(
        f"module {name}:\n    snakefile: seldflow.snakefile()\n    prefix: 'work/{name}'\n"
        f"    config: {config | {'training': TINY_TRAINING | {'steps': steps}}!r}\n"
        f"use rule * from {name} as {name}_*\n"
        for name, steps in (("one", 2), ("two", 3))
    )
    first = "import seldflow\nrule all:\n    input: 'work/one/results/summary.csv', 'work/two/results/experiments/default/seed0/model.pt'\n"
    (tmp_path / "Snakefile").write_text(
        first + modules + "use rule train from two as two_train with:\n    threads: 1\n"
    )
    project = Project(tmp_path)
    assert len(project.snakemake(env=project.with_test_modules())["train"]) == 2
    models = (tmp_path / f"work/{name}/results/experiments/default/seed0/model.pt" for name in ("one", "two"))
    assert [torch.load(path)["record"]["steps"] for path in models] == [2, 3]
    assert not {"cache", "runs", "results", "data"} & {path.name for path in tmp_path.iterdir()}
    project.snakemake(env=project.with_test_modules())
    assert "Nothing to be done" in project.output


def test_forcerun_makes_a_stage_again_with_all_that_follows_even_in_a_later_run(small):
    # Under a time budget, the weights differ from run to run.
    small.write(small.config | {"experiments": {"a": {"training": {"steps": 10**6, "minutes": 0.005}}}})
    small.run()
    made = small.run("--forcerun", "train", "--until", "train", "all")
    assert made == {"train": ["a, seed 0"]}
    assert set(small.run()) == {"predict", "decode", "score", "report", "publish", "summary", "results"}
    model = small / small.plan().systems["a", 0].checkpoints[0].output
    assert (small / A / "model.pt").read_bytes() == model.read_bytes()
    assert re.search(r"\na +0 +[\d.]+.*\nThe report is results/report.html", small.output)
    made = small.run("--forcerun", "labels", "--omit-from", "predict", "all")
    assert (len(made["labels"]), made["train"], "audio_features" in made) == (5, ["a, seed 0"], False)


def test_a_finished_model_is_kept_when_snakemake_takes_its_job_for_incomplete(small):
    """As when the controller was killed, and the job went on to its end."""
    from base64 import urlsafe_b64encode

    model = small.plan().systems["a", 0].checkpoints[0].output
    (small / ".snakemake/incomplete" / urlsafe_b64encode(bytes(model)).decode()).write_text("{}")
    assert small.run() == {}
    assert "\ntrain " in small.output


def test_a_failed_experiment_is_named_and_the_others_reach_their_scores(small):
    write_network(small, "raise ValueError('no such layer')")
    small.change(seeds=[1], experiments={"broken": {"model": {"name": "mine:Net"}}})
    small.run(fails=True)
    log = re.search(
        r"Error in train of broken, seed 1: ValueError: no such layer \(log: (.*)\)", small.output
    )[1]
    assert "are still those of an earlier run: results/summary.csv" in small.output
    assert 'mine.py", line 6' in (small / log).read_text()
    for name in "ab":
        assert "SELD" in json.loads(
            (small / f"results/experiments/{name}/seed1/test_scores.json").read_text()
        )


def test_the_graphs_show_the_whole_flow_once_all_is_done(built):
    for option in ("--rulegraph", "--dag"):
        text = built.seldflow("run", option, "dot", "all")
        names = dict(re.findall(r'(\d+)\[label = "(\w+)', text))
        edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", text)}
        for flow in (
            "clips tags selection scenes audio_features caches train train predict merge decode score report results all",
            "keypoints gaussians caches decode publish_predictions summary results",
        ):
            assert set(zip(flow.split(), flow.split()[1:], strict=False)) <= edges


def test_snakemakes_report_holds_our_results_and_the_jobs_times(small):
    small.seldflow("run", "all", "--report", "flow.html")
    page = (small / "flow.html").read_text()
    assert all(
        text in page for text in ('"filename": "summary.csv"', '"filename": "report.html"', '"rule": "train"')
    )
