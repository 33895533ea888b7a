"""A user's program, written against the manual of topicmill 0.1.0: `python program.py SCRATCH`.

It uses the names that the manual gave. If a later version breaks it, mend that version and not
this file. It allows extra columns and keys, and other topics, since the algorithms may improve.
"""

import csv
import hashlib
import json
import os
import subprocess
import sys
import sysconfig
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from ruamel.yaml import YAML
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import topicmill
from topicmill import ECRTM, DcovICA, ICATopics
from topicmill.baselines import ETM, LDA, NMF, NSTM, WLDA, WeTe, WordClusters
from topicmill.distributions.families import distribution
from topicmill.distributions.fitting import fit_distributions
from topicmill.distributions.goodness import energy_test, probability_plot
from topicmill.embeddings.fill import fill_missing
from topicmill.embeddings.glove import train_glove
from topicmill.errors import InputError
from topicmill.ica import independence, semantics
from topicmill.ica.semantics import poles

THEMES = ("bank", "farm", "ship", "song", "kiln")
STAGES = "ingest preprocess embed train_ecrtm train_ica fit_distributions evaluate report"
ASSIGNMENTS = "doc_id status topic_id topic_name weight unknown_words"
TOPICS = "model topic_id name terms negative_terms share documents npmi c_v"
DOCUMENT_TOPICS = "doc_id model topic_id weight doc_row"
DISTRIBUTIONS = """topic_id family parameters loglik aic bic best tail_index has_mean has_variance
    energy_statistic energy_p_value"""
METRICS = """npmi c_v td_strict td_distinct purity nmi accuracy macro_f1 reference_npmi
    reference_c_v reference_coverage"""
SHARE = "topic_id share_before share_now change_interval q_value"

# Every key of params.yaml, with a value as `--set` takes it.
SETTINGS = {
    "seed": "0",
    "ingest.source": "weekly/inbox",
    "ingest.text_column": "[subject, body]",
    "ingest.id_column": "id",
    "ingest.label_column": "theme",
    "ingest.date_column": "created",
    "ingest.group_column": "region",
    "ingest.header": "true",
    "ingest.date_format": "day_first",
    "ingest.path_pattern": "null",
    "ingest.sheet": "null",
    "ingest.separator": ",",
    "ingest.encoding": "utf-8",
    "ingest.format": "csv",
    "preprocess.language": "en",
    "preprocess.stop_words": '[acme, "kind regards"]',
    "preprocess.keep_words": '[ai, "c++", "credit card"]',
    "preprocess.lemmas": "false",
    "preprocess.phrases": "false",
    "preprocess.keep_codes": "true",
    "preprocess.min_length": "3",
    "preprocess.max_terms": "1000",
    "preprocess.min_documents": "2",
    "preprocess.max_document_share": "0.9",
    "preprocess.passage_words": "100",
    "preprocess.held_out": "0.2",
    "embed.source": "corpus",
    "embed.file": "null",
    "embed.dimensions": "16",
    "embed.join": "true",
    "embed.sentences": "null",
    "train_ecrtm.topics": "4",
    "train_ecrtm.preset": "default",
    "train_ecrtm.device": "cpu",
    "train_ecrtm.regularizer": "ecr",
    "train_ecrtm.epochs": "2",
    "train_ecrtm.ecr_weight": "50",
    "train_ecrtm.cluster_sizes": "[0.25, 0.25, 0.25, 0.25]",
    "train_ica.components": "2",
    "train_ica.preset": "default",
    "train_ica.weighting": "balanced",
    "train_ica.solver": "dcov",
    "evaluate.top_terms": "10",
    "evaluate.reference": "reference.csv",
    "evaluate.reference_text_column": "body",
    "report.title": "Weekly tickets",
    "report.include_text": "true",
    "report.examples": "2",
    "compare.models": "[ecrtm, lda, nmf]",
    "compare.topics": "[4]",
    "compare.seeds": "2",
    "compare.epsilons": "[0.1]",
    "compare.epochs": "{ecrtm: 1, lda: 1}",
    "compare.sample": "1000",
    "drift.false_discovery_rate": "0.02",
    "drift.least_change": "0.01",
    "drift.least_ratio": "1.5",
    "drift.least_term_ratio": "3",
    "gate.document_loss": "0.3",
    "gate.unreadable_jump": "0.25",
    "gate.known_words_fall": "0.5",
    "gate.least_diversity": "0.2",
    "gate.largest_topic": "0.95",
    "gate.coherence_fall": "0.08",
    "gate.fit_fall": "0.3",
    "refresh.keep_releases": "10",
    "refresh.stale_after_hours": "192",
    "compute.scheduler": "null",
}


def tickets(count, themes, seed):
    """Rows that each take most of their words from one theme."""
    rng = np.random.default_rng(seed)
    words = {theme: [theme + a + b for a, b in product("bdgk", "aeiou")] for theme in themes}
    everything = [word for theme in themes for word in words[theme]]
    return [
        {
            "id": f"{seed}-{number}",
            "subject": rng.choice(words[theme]),
            "body": " ".join([*rng.choice(words[theme], 20), *rng.choice(everything, 4)]),
            "theme": theme,
            "created": f"{number % 28 + 1:02d}/{seed + 1:02d}/2024",
            "region": rng.choice(["north", "south"]),
        }
        for number in range(count)
        for theme in [themes[number % len(themes)]]
    ]


def write_csv(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def shell(*command, cwd=None, status=0):
    print("$", *command[:8], flush=True)
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done.stdout


def sets(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def has(found, names):
    missing = set(names.split()) - set(found)
    assert not missing, f"{sorted(missing)} are not among {sorted(found)}"


def has_attributes(thing, names):
    for name in names.split():
        getattr(thing, name)


def has_files(folder, names):
    for name in names.split():
        assert (folder / name).exists(), folder / name


def table(path, columns=""):
    assert b"topicmill.format_version" in pq.read_schema(path).metadata, path
    frame = pl.read_parquet(path)
    has(frame.columns, columns)
    return frame


def record(path, keys=""):
    values = json.loads(path.read_text(encoding="utf-8"))
    has(values, f"format_version {keys}")
    return values


def use_ecrtm(texts, counts):
    documents, terms = counts.shape
    model = ECRTM(n_components=4, epochs=2, random_state=0).fit(counts)
    assert model.components_.shape == (4, terms)
    assert np.allclose(model.transform(counts).sum(axis=1), 1, atol=1e-4)
    assert np.isfinite(model.score(counts))
    assert len(model.history_)
    model.save("topics.npz")
    assert np.allclose(ECRTM.load("topics.npz").transform(counts), model.transform(counts))

    warm = model.reindex_terms(np.array([*range(terms - 1), -1]))
    warm.fit(counts, is_new=np.arange(documents) >= documents - 20)
    assert set(warm.reseeded_topics_) <= set(range(4))

    steps = make_pipeline(CountVectorizer(), ECRTM(n_components=4, epochs=1, random_state=0))
    assert steps.fit_transform(texts).shape == (documents, 4)

    vectors = train_glove(counts)
    assert vectors.shape == (terms, 50)
    pretrained = vectors[:, :8].copy()
    pretrained[0] = np.nan
    assert fill_missing(pretrained, counts).shape == (terms, 58)
    assert np.isfinite(fill_missing(pretrained, counts, join=False)).all()

    for preset, regularizer in product(("default", "paper"), ("ecr", "dkm", "dkm_entropy", "none")):
        ECRTM(
            n_components=4,
            preset=preset,
            regularizer=regularizer,
            cluster_sizes=[0.4, 0.2, 0.2, 0.2],
            device="cpu",
            warm_start=False,
            epochs=1,
            batch_size=64,
            learning_rate=0.002,
            ecr_weight=50,
            temperature=0.5,
            epsilon=0.05,
            kl_weight=0.5,
            dropout=0.1,
            sinkhorn_max_iter=200,
            random_state=0,
        ).fit(counts, word_embeddings=vectors)

    sentences = np.random.default_rng(0).normal(size=(documents, 8))
    model = ECRTM(n_components=4, epochs=1, device="auto", random_state=0)
    model.fit(counts, sentence_embeddings=sentences)
    assert model.transform(counts, sentence_embeddings=sentences).shape == (documents, 4)

    try:
        ECRTM(n_components=1000).fit(counts)
    except InputError:
        pass
    else:
        raise AssertionError("More topics than the corpus can bear were not refused.")


def use_ica(counts):
    documents, terms = counts.shape
    ica = ICATopics(n_components=3, random_state=0).fit(counts)
    components = ica.components_
    assert components.shape == (3, terms)
    assert ica.mixing_.shape == (3, 3)
    high, low = poles(components, 10)
    assert high.shape == low.shape == (3, 10)
    profiles = ica.transform(counts)
    assert profiles.shape == (documents, 3)
    convergence = "converged iterations objective gradient_norm history start_objectives"
    has_attributes(ica.convergence_, f"{convergence} share_of_pairs")

    x = counts[[int(np.abs(profiles).sum(axis=1).argmax())]]
    path = ica.profile_path(x, penalties=[0.1, 0.01], l1_ratio=0.5, folds=3)
    has_attributes(path, "penalties coefficients intercepts mean_deviance standard_error")
    has_attributes(path, "chosen_penalty profile flat")
    has_attributes(ica.refit_profile(x, level=0.95), "coefficients lower upper p_values")

    assert set(semantics.salient_terms(components)) <= set(range(terms))
    assert independence.distance_correlation_matrix(components).shape == (3, 3)
    assert 0 < independence.permutation_test(components).p_value <= 1
    assert np.isfinite(independence.rank_objective(components))
    statistics = independence.distance_statistics(components[0], components[1], exponent=1)
    has_attributes(statistics, "u_statistic unbiased v_statistic correlation")

    ica.save("ica.npz")
    loaded = ICATopics.load("ica.npz")
    assert np.allclose(loaded.transform(counts), profiles)
    loaded.reorder([1, 0, 2], [1, -1, 1])
    assert np.allclose(loaded.components_[1], -components[0])
    ica.reindex_terms(np.array([*range(terms - 1), -1])).fit(counts)

    ICATopics(n_components=2, preset="paper", random_state=0).fit(counts).transform(x)
    for weighting in ("counts", "tfidf", "log_tfidf", "balanced"):
        ICATopics(n_components=2, weighting=weighting, solver="fastica", random_state=0).fit(counts)

    rng = np.random.default_rng(0)
    signals = rng.laplace(size=(200, 4)) @ rng.normal(size=(4, 4))
    model = DcovICA(
        n_components=4, pit=False, symmetric=True, n_init=3, block_size=2048, random_state=0
    )
    assert np.allclose(model.inverse_transform(model.fit_transform(signals)), signals, atol=1e-3)
    has_attributes(model, "components_ mixing_ convergence_")
    DcovICA(n_components=2, pit=True, symmetric=False, block_size=None, random_state=0).fit(signals)


def use_distributions():
    values = np.random.default_rng(0).standard_t(3, 100)
    best, *others = fit_distributions(values, random_state=0)
    has_attributes(best, "family parameters bic tail_index has_variance")
    has([fit.family for fit in (best, *others)], "normal laplace cauchy t t+gamma")
    law = distribution(best.family, best.parameters)
    points = law.ppf([0.01, 0.99])
    assert np.allclose(law.cdf(points), [0.01, 0.99], atol=1e-3)
    assert np.allclose(np.log(law.pdf(points)), law.logpdf(points))
    assert 0 < energy_test(values, best.family, best.parameters, random_state=0).p_value <= 1
    plot = probability_plot(values, best.family, best.parameters)
    has_attributes(plot, "levels fitted_levels observed expected")


def use_baselines(counts):
    for baseline in (ETM, LDA, NMF, NSTM, WeTe, WLDA, WordClusters):
        model = baseline(n_components=3, epochs=2, random_state=0).fit(counts)
        assert model.components_.shape == (3, counts.shape[1])
        if baseline is not WordClusters:
            assert np.allclose(model.transform(counts).sum(axis=1), 1, atol=1e-4)
        if baseline in (ETM, NSTM, WeTe, WLDA):
            assert len(model.loss_curve_)


def use_preview():
    assert shell("topicmill", "preview", "reference.csv")
    options = sets("ingest.text_column=body", "ingest.label_column=4")
    preview = json.loads(shell("topicmill", "preview", "reference.csv", *options, "--json"))
    has(preview, "rows columns all_columns examined_rows statuses terms common_terms warnings")
    first = preview["documents"][0]
    has(first, "doc_id text label date group source_file source_row problem status tokens")


def check_results(folder, rows):
    """The tables that data/processed/ and a release have in common."""
    assignments = table(folder / "assignments.parquet", ASSIGNMENTS)
    assert assignments["doc_id"].to_list() == [row["id"] for row in rows]
    topics = table(folder / "topics.parquet", TOPICS)
    has(topics["model"], "ecrtm ica")
    for model, topic_id in topics["model", "topic_id"].rows():
        assert model != ("ica", "ecrtm")[topic_id // 1000 % 2]
    table(folder / "document_topics.parquet", DOCUMENT_TOPICS)
    fit = table(folder / "distributions.parquet", DISTRIBUTIONS).row(0, named=True)
    distribution(fit["family"], json.loads(fit["parameters"]))
    table(folder / "arrivals.parquet")
    changes = record(folder / "changes.json", "since documents alerts shares lineage")
    has(changes["documents"], "total added changed removed compared_now compared_before")
    return changes


def check_metrics(path):
    metrics = json.loads(path.read_text(encoding="utf-8"))
    has(metrics["ecrtm"], f"{METRICS} held_out_fit")
    has(metrics["ica"], f"{METRICS} flat_share")


def check_models(folder):
    has_files(folder, "word_vectors.parquet ecrtm.npz ecrtm_ids.parquet ica.npz ica_ids.parquet")
    for name in ("preprocessor.json", "ecrtm_lineage.json", "ica_lineage.json"):
        record(folder / name)


def check_run(root, rows):
    check_results(root / "data" / "processed", rows)
    check_models(root / "models")
    check_metrics(root / "reports" / "metrics.json")
    assert "Weekly tickets" in (root / "reports" / "index.html").read_text(encoding="utf-8")


def check_release(root, name, rows):
    release = (root / "releases" / "current").resolve()
    assert release.name == topicmill.load(root).release == name
    has_files(release, "index.html params.yaml topic_names.yaml dvc.yaml dvc.lock baseline")
    check_models(release / "models")
    check_metrics(release / "metrics.json")
    manifest = record(release / "manifest.json", "settings seed versions gate sha256")
    for file, digest in manifest["sha256"].items():
        assert hashlib.sha256((release / file).read_bytes()).hexdigest() == digest, file
    record(root / "releases" / "ledger.json")
    return check_results(release, rows)


def use_pipeline(root, rows):
    options = sets(*(f"{key}={value}" for key, value in SETTINGS.items()))
    shell("topicmill", "init", "weekly", "--source", "weekly/inbox", *options)
    params = YAML(typ="safe").load(root / "params.yaml")
    has(params, "format_version seed")
    for section, _, key in (setting.partition(".") for setting in SETTINGS if "." in setting):
        has(params[section], key)
    has(YAML(typ="safe").load(root / "dvc.yaml")["stages"], STAGES)

    # DVC calls `topicmill stage` for the others.
    shell("dvc", "repro", "evaluate", cwd=root)
    assert "npmi" in shell("dvc", "metrics", "show", cwd=root)
    for stage in ("fit_distributions", "report"):
        shell("topicmill", "stage", stage, cwd=root)
    check_run(root, rows)

    assert shell("topicmill", "run", "weekly")
    check_run(root, rows)
    assert topicmill.load("weekly").release is None


def use_compare(root):
    options = sets("compare.models=ecrtm,nmf", "compare.topics=4", "compute.scheduler=null")
    shell("topicmill", "compare", "weekly", *options)
    folder = root / "reports" / "compare"
    has_files(folder, "index.html")
    table(folder / "runs.parquet", f"model topics seed epochs {METRICS} stability quality")
    table(folder / "runs.parquet", "separation")
    table(folder / "summary.parquet", "seeds mean sd difference p_value p_holm suggested")
    table(folder / "run_topics.parquet", "model topics seed terms cluster_size")
    table(folder / "stability.parquet", "model topic_id terms stability seeds model_sha256")


def use_refresh(root, rows):
    shell("topicmill", "refresh", "weekly")
    check_release(root, "000001", rows)

    # Too few rows for the gate, and half of them on a new theme, so that there are alerts.
    rows = tickets(100, (THEMES[0], THEMES[4]), seed=1)
    write_csv(root / "inbox" / "tickets.csv", rows)
    shell("topicmill", "refresh", cwd=root, status=3)
    shell("topicmill", "refresh", "weekly", "--force", "--full")
    changes = check_release(root, "000002", rows)
    assert changes["since"] == "000001"
    assert changes["alerts"]
    for alert in changes["alerts"]:
        has(alert, f"kind terms name basis summary related_ids examples {SHARE}")
        for example in alert["examples"]:
            has(example, "doc_id text")
    has(changes["shares"][0], SHARE)
    for model in ("ecrtm", "ica"):
        has(changes["lineage"][model], "kept events")

    gauges = """last_success_timestamp_seconds stale_after_seconds running_since_timestamp_seconds
        last_refresh_outcome last_refresh_duration_seconds stage_duration_seconds release
        release_timestamp_seconds documents unreadable_rows coherence_npmi held_out_fit
        topic_alerts undelivered_notifications"""
    lines = (root / "operations" / "topicmill.prom").read_text(encoding="utf-8").splitlines()
    ours = [line for line in lines if 'workspace="weekly"' in line]
    has([line.partition("{")[0].removeprefix("topicmill_") for line in ours], gauges)

    shell("topicmill", "rollback", "weekly")
    assert topicmill.load("weekly").release == "000001"
    shell("topicmill", "rollback", "weekly", "--to", "2")
    assert topicmill.load("weekly").release == "000002"

    has_files(root / "operations", "index.html")
    columns = """started seconds outcome reason release documents unreadable npmi held_out_fit
        diversity alerts stages stage_seconds"""
    history = table(root / "operations" / "history.parquet", columns)
    has(history["outcome"], "published refused rolled_back")


def use_serve():
    """Serving never ends, so this stops at the schedule. An unknown flag would exit with 2 too."""
    command = ["topicmill", "serve", "weekly", "--timezone", "Europe/Berlin", "--port", "4201"]
    done = subprocess.run(
        [*command, "--cron", "on Mondays"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 2 and "on Mondays" in done.stderr, done.stderr


def use_scoring():
    rows = tickets(6, THEMES[:1], seed=2)
    write_csv("new.csv", rows)
    command = ["topicmill", "score", "new.csv", "--workspace", "weekly", "--output"]
    shell(*command, "scores.parquet")
    assert table("scores.parquet", ASSIGNMENTS)["doc_id"].to_list() == [row["id"] for row in rows]
    shell(*command, "scores.csv", *sets("ingest.text_column=body", "ingest.id_column="))
    has(pl.read_csv("scores.csv").columns, ASSIGNMENTS)
    shell(*command, "scores.xlsx")
    assert zipfile.is_zipfile("scores.xlsx")
    has(pl.read_excel("scores.xlsx").columns, ASSIGNMENTS)

    model, text = topicmill.load("weekly"), rows[0]["body"]
    has(model.topics.columns, TOPICS)
    scores = model.score([text, text, None, "zebra"], ids=["a", "b", "c", "d"])
    has(scores.columns, ASSIGNMENTS)
    assert scores["doc_id"].to_list() == ["a", "b", "c", "d"]
    assert scores["status"].to_list() == ["scored", "duplicate", "empty", "no_known_terms"]
    assert model.score(texts=pl.Series([text]))["doc_id"].to_list() == ["0"]
    has(model.weights(texts=[text], ids=["a"]).columns, DOCUMENT_TOPICS)
    explanation = model.explain(text=text)
    assert (explanation.status, explanation.unknown_words) == ("scored", 0)
    assert explanation.topics[0].name in str(explanation)
    for reason in [*explanation.topics, *explanation.profile]:
        has_attributes(reason, "topic_id name weight words")


def main(scratch):
    scratch.mkdir(parents=True, exist_ok=True)
    os.chdir(scratch)
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    os.environ.setdefault("PREFECT_HOME", str(scratch / "prefect"))
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    # Nobody's real channel should hear of these refreshes.
    os.environ["TOPICMILL_NOTIFY_URLS"] = ""

    rows = tickets(200, THEMES[:4], seed=0)
    texts = [row["body"] for row in rows]
    counts = CountVectorizer(stop_words="english", min_df=3).fit_transform(texts)
    use_ecrtm(texts, counts)
    use_ica(counts)
    use_distributions()
    use_baselines(counts)

    root = scratch / "weekly"
    write_csv(root / "inbox" / "tickets.csv", rows)
    write_csv("reference.csv", tickets(50, THEMES, seed=3))
    use_preview()
    use_pipeline(root, rows)
    use_compare(root)
    use_refresh(root, rows)
    use_serve()
    use_scoring()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
