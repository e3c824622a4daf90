"""The installed package, outside the checkout."""

import io
import json
import multiprocessing
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas
import polars
import pytest
import wordchoir

ROOT = Path(__file__).parents[2]
SMALL = {"rounds": 0, "member.steps": 150, "member.hidden": 32, "members": [{"type": "lattice"}]}
TINY = {"config": "single", "set": {"member.type": "lattice", "member.steps": 60, "member.hidden": 16}, "quiet": True}
COLUMNS = ["lemma", "form", "features"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


def run_command(*arguments):
    program = Path(sys.executable).with_name("wordchoir")
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout


def split_rows(text):
    return [line.split("\t") for line in text.splitlines()]


def read_rows(path):
    return split_rows(Path(path).read_text())


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def test_package_matches_command_output():
    model = wordchoir.train(Path("data/inflection-train.tsv"), set=SMALL, quiet=True)
    assert (model.task, model.folder) == ("inflection", Path("models/inflection-train"))
    Path("answers.tsv").write_text(run_command("predict", model.folder, "data/inflection-test.tsv"))
    answers = split_rows(Path("answers.tsv").read_text())
    assert model.predict((lemma, features) for lemma, _, features in answers) == [row[1] for row in answers]
    assert model.predict([(answers[0][0], answers[0][2].split(";"))]) == [answers[0][1]]

    printed = run_command("evaluate", "--gold", "data/inflection-test.tsv", "--predicted", "answers.tsv", "--json")
    assert wordchoir.evaluate("data/inflection-test.tsv", "answers.tsv") == json.loads(printed)


def test_nbest_is_sorted_and_gold_word_is_certain():
    wordchoir.train(["data/g2p-train.tsv"], set=SMALL, out="run", encoding="utf-8")
    known, new = wordchoir.load("run", threads=1).nbest(["bapin", "xoxoce"], 3)
    assert known == [("b a p i n", 1.0)]
    assert sorted(new, key=lambda answer: -answer.probability) == new and 0 < sum(p for _, p in new) <= 1


def test_errors_raise_standard_exceptions():
    with pytest.raises(FileNotFoundError, match="absent.tsv"):
        wordchoir.train("absent.tsv")
    with pytest.raises(ValueError, match="hiden"):
        wordchoir.train("data/g2p-train.tsv", set=["member.hiden=3"])
    with pytest.raises(ValueError, match="colums"):
        wordchoir.train("data/g2p-train.tsv", colums="word,phones")
    for option in {"seed": -1}, {"threads": 0}, {"device": "tpu"}, {"task": "parsing"}:
        with pytest.raises(ValueError, match=next(iter(option))):
            wordchoir.train("data/g2p-train.tsv", **option)
    with pytest.raises(ValueError, match="not a run directory"):
        wordchoir.load("data")
    model = wordchoir.load(ROOT / "tests/stored/format-1/inflection")
    for item, cause in [("talo", "no features"), (("", "N"), "missing"), (("a" * 300, "N"), "256")]:
        with pytest.raises(ValueError, match=f"item 1: .*{cause}"):
            model.predict([("talo", "N"), item])
    with pytest.raises(TypeError):
        model.predict("talo")
    assert model.predict([]) == []


def test_sigint_stops_training_and_releases_the_lock():
    def interrupt():
        # This thread runs only if training releases the GIL.
        while not Path("run/unlabeled.json").exists():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A process that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for _ in range(2):
        Path("run/unlabeled.json").unlink(missing_ok=True)
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            wordchoir.train("data/g2p-train.tsv", set={"member.steps": 20_000}, out="run")


def test_a_model_predicts_in_a_forked_child():
    model = wordchoir.load(ROOT / "tests/stored/format-1/g2p")
    expected = model.predict(["xoxoce"])
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=lambda: queue.put(model.predict(["xoxoce"])), daemon=True).start()
    assert queue.get(timeout=30) == expected


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_pickled_model_predicts_in_a_pool(start_method):
    model = wordchoir.load(ROOT / "tests/stored/format-1/g2p", threads=1)
    batches = [["xoxoce"], ["bapin", "cexo"], ["pinba"]]
    with multiprocessing.get_context(start_method).Pool(2) as pool:
        assert pool.map_async(model.predict, batches).get(timeout=60) == list(map(model.predict, batches))


def test_unpickled_model_checks_its_directory_on_first_use(monkeypatch):
    shutil.copytree(ROOT / "tests/stored/format-1/g2p", "run")
    model = wordchoir.load("run")
    pickled = pickle.dumps(model)
    assert len(pickled) < 1000
    monkeypatch.chdir("data")
    os.rename("../run", "../moved")
    copy = pickle.loads(pickled)
    with pytest.raises(ValueError, match="not a run directory"):
        copy.predict(["xoxoce"])
    shutil.copytree(ROOT / "tests/stored/format-1/inflection", "../run")
    with pytest.raises(ValueError, match="different ensemble"):
        copy.predict(["xoxoce"])
    shutil.rmtree("../run")
    os.rename("../moved", "../run")
    assert copy.nbest(["xoxoce"], 3) == model.nbest(["xoxoce"], 3)


def test_every_kind_of_table_trains_the_same_run_as_the_file():
    wordchoir.train("data/inflection-train.tsv", out="from-file", **TINY)
    rows = read_rows("data/inflection-train.tsv")
    frame = pandas.DataFrame(rows, columns=COLUMNS)
    tables = [
        rows,
        map(tuple, rows),
        [rows[:100], frame[100:]],
        frame.to_dict("records"),
        frame.itertuples(index=False),
        frame,
        frame.set_index("lemma"),
        frame.convert_dtypes(),
        pandas.DataFrame(rows),
        pandas.DataFrame(rows, columns=["x", "y", "z"]),
        polars.DataFrame(rows, schema=COLUMNS, orient="row"),
    ]
    for index, table in enumerate(tables):
        assert read_files(wordchoir.train(table, **TINY, out=f"run-{index}").folder) == read_files("from-file"), index


def test_missing_and_numeric_cells_of_a_frame_match_its_file():
    lines = [
        f"{stem},{stem}{ending},V,{person}" for stem in ("sano", "puhu", "asu") for person, ending in enumerate("nt", 1)
    ]
    Path("verbs.csv").write_text("\n".join(["lemma,form,pos,person", *lines, "asu,asua,V,", "kysy,,V,1"]))
    wordchoir.train("verbs.csv", out="from-file", **TINY)
    frame = pandas.read_csv("verbs.csv")
    assert frame["person"].dtype == float
    assert read_files(wordchoir.train(frame, **TINY).folder) == read_files("from-file")


def test_dev_related_and_unlabeled_rows_match_their_files():
    rows = read_rows("data/g2p-train.tsv")
    tables = {"train": rows[:100], "dev": rows[100:150], "related": rows[150:250], "unlabeled": [["xoxoce"], ["cexo"]]}
    for name, table in tables.items():
        Path(name).write_text("".join("\t".join(row) + "\n" for row in table))
    wordchoir.train(**{name: name for name in tables}, out="from-file", **TINY)
    model = wordchoir.train(**tables | {"unlabeled": pandas.Series(["xoxoce", "cexo"])}, **TINY)
    assert read_files(model.folder) == read_files("from-file")
    assert read_files(wordchoir.train(**tables | {"related": ()}, **TINY).folder) != read_files("from-file")
    assert [row["word"] for row in model.augment(min_confidence=0)] == ["cexo", "xoxoce"]


def test_invalid_rows_are_named():
    rows = read_rows("data/inflection-train.tsv")
    with pytest.raises(ValueError, match="<dev>, line 3"):
        wordchoir.train(rows, dev=[*rows[:2], (None, "kalat", "N;PL")])
    with pytest.raises(TypeError, match=r"train\[1\] .* Join features"):
        wordchoir.train([rows[0], ("kala", "kalat", ["N", "PL"])])
    with pytest.raises(TypeError, match="train has type dict"):
        wordchoir.train({"lemma": ["kala"], "form": ["kalat"]})
    with pytest.raises(ValueError, match="<train>"):
        wordchoir.train(pandas.DataFrame(columns=COLUMNS))
    assert not Path("models").exists()


def test_rows_from_a_model_match_the_commands():
    model = wordchoir.train("data/inflection-train.tsv", **TINY)

    def assert_same_rows(rows, *arguments):
        expected = split_rows(run_command(arguments[0], model.folder, *arguments[1:], "--confidence"))
        assert rows and [[row[name] for name in COLUMNS] for row in rows] == [row[:3] for row in expected]
        assert [row["confidence"] for row in rows] == pytest.approx([float(row[-1]) for row in expected], abs=2e-4)

    Path("lemmas.tsv").write_text("zuva\t\tN\nzuva\tzuvaxx\tN;GEN;PL\n")
    filled = model.fill([("zuva", None, "N"), ("zuva", "zuvaxx", "N;GEN;PL")])
    assert_same_rows(filled, "fill", "lemmas.tsv")
    assert [row["form"] for row in filled if row["origin"] == "gold"] == ["zuvaxx"]
    augmented = model.augment(items=40, min_confidence=0, with_gold=True)
    assert_same_rows(augmented, "augment", "--items=40", "--min-confidence=0", "--with-gold")
    retrained = wordchoir.train(pandas.DataFrame(augmented), **TINY)
    assert json.loads((retrained.folder / "run.json").read_text())["training_rows"] == 300
    with pytest.raises(ValueError, match="min_confidence is 90"):
        model.augment(min_confidence=90)

    gold = pandas.DataFrame(read_rows("data/inflection-test.tsv"), columns=COLUMNS)
    predicted = model.predict_rows(gold)
    assert_same_rows(predicted, "predict", "data/inflection-test.tsv")
    assert model.predict(gold, confidence=True) == [(row["form"], row["confidence"]) for row in predicted]
    forms = model.predict(gold[["features", "lemma"]])
    assert wordchoir.evaluate(gold, predicted)["accuracy"] == pytest.approx(100 * (gold["form"] == forms).mean())
    with pytest.raises(ValueError, match="empty rows"):
        model.predict(gold.reindex([0, -1, 1]))


def test_paradigm_frame_is_completed_and_its_predictions_are_not_gold():
    cells = {"N;NOM;SG": "", "N;NOM;PL": "t", "N;GEN;SG": "n"}
    stems = ["kala", "talo", "muna", "sulo", "pata", "lato"]
    frame = pandas.DataFrame(
        {"lemma": stems, "id": range(6)} | {cell: [stem + ending for stem in stems] for cell, ending in cells.items()}
    )
    frame.loc[4, "N;NOM;PL"] = frame.loc[5, "N;GEN;SG"] = None
    frame.to_csv("table.csv", index=False)
    options = TINY | {"set": {"member.type": "rules"}}
    model = wordchoir.train(frame, **options)
    assert read_files(model.folder) == read_files(wordchoir.train("table.csv", **options).folder)

    filled = model.fill_table(frame)
    assert filled.to_csv(index=False) == pandas.read_csv(
        io.StringIO(run_command("fill", model.folder, "table.csv"))
    ).to_csv(index=False)
    assert (filled.loc[4, "N;NOM;PL"], filled.loc[5, "N;GEN;SG"]) == ("patat", "laton")
    assert filled["id"].equals(frame["id"]) and frame.isna().sum().sum() == 2
    assert model.fill_table(frame.set_index("lemma")).reset_index().equals(filled)
    assert [row["form"] for row in model.fill(frame) if row["origin"] != "gold"] == ["patat", "laton"]
    assert json.loads((wordchoir.train(filled, **options).folder / "run.json").read_text())["training_rows"] == 16
    two_level_frame = frame.drop(columns="id").set_index("lemma")
    two_level_frame.columns = pandas.MultiIndex.from_tuples([("N;NOM", "SG"), ("N;NOM", "PL"), ("N;GEN", "SG")])
    assert model.fill_table(two_level_frame).loc["pata", ("N;NOM", "PL")] == "patat"
    with pytest.raises(ValueError, match="not a paradigm table"):
        model.fill_table([("kala", None, "N")])


def test_analysis_in_memory_matches_the_command():
    # Every line has several words, so this is running text.
    forms = [row[1] for row in read_rows("data/inflection-test.tsv")]
    sentences = [" ".join(forms[start : start + 10]) + "." for start in range(0, 100, 10)]
    Path("text.txt").write_text("\n".join(sentences))
    wordchoir.train("data/inflection-train.tsv", task="analysis", unlabeled="text.txt", out="from-file", **TINY)
    model = wordchoir.train(read_rows("data/inflection-train.tsv"), task="analysis", unlabeled=sentences, **TINY)
    assert model.task == "analysis" and read_files(model.folder) == read_files("from-file")

    Path("forms.txt").write_text("\n".join(forms))
    Path("readings.tsv").write_text(run_command("predict", model.folder, "forms.txt", "--nbest=3"))
    expected, predicted = read_rows("readings.tsv"), model.predict_rows(forms, 3)
    assert [[row[name] for name in COLUMNS] for row in predicted] == expected
    readings = zip(forms, model.analyze(forms, 3))
    assert [[reading.lemma, form, reading.features] for form, best in readings for reading in best] == expected
    scores = wordchoir.evaluate(read_rows("data/inflection-test.tsv"), predicted, task="analysis")
    assert scores == wordchoir.evaluate("data/inflection-test.tsv", "readings.tsv", task="analysis")
    assert scores["recall"] > 0
    with pytest.raises(ValueError, match="analyze needs"):
        wordchoir.load(ROOT / "tests/stored/format-1/g2p").analyze(forms)


def test_string_task_with_target_words_matches_the_command():
    words = sorted({row[1] for row in read_rows("data/inflection-train.tsv")})
    pairs = [(word.replace("k", "c"), word) for word in words[:150]]
    Path("pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    Path("words.txt").write_text("\n".join(words))
    settings = [f"--set={key}={json.dumps(value)}" for key, value in TINY["set"].items()]
    run_command(
        "train", "--train=pairs.tsv", "--target-words=words.txt", "--config=single", "--out=from-file", *settings
    )
    model = wordchoir.train(pairs, target_words=set(words), **TINY)
    assert model.task == "string" and read_files(model.folder) == read_files("from-file")
    assert list(model.predict_rows(["cala"])[0]) == ["source", "target", "origin", "confidence"]


def test_the_guide_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/programming.md").read_text(), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)


def test_analysis_rows_have_a_lemma_and_features():
    model = wordchoir.train("data/inflection-train.tsv", task="analysis", target_words=["naluk", "tutana"], **TINY)
    assert model.predict(["nalukmarut"]) == ["naluk\tN;ACC;PL"]
    row = model.predict_rows(["nalukmarut"])[0]
    assert [row[name] for name in COLUMNS] == ["naluk", "nalukmarut", "N;ACC;PL"]
    assert json.loads((model.folder / "gold.json").read_text())["target_words"] == ["naluk", "tutana"]
