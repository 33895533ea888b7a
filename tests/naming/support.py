"""Readable tickets, a workspace trained on them, and a language model's replies."""

import json

import numpy as np
import polars as pl

from tests.report.support import QUICK_RUN
from tests.support import bare_workspace, run_in_process, write_csv
from topicmill.settings.params import load_params, override, render
from topicmill.store.schemas import TOPICS

KEY = "a-made-up-key"
SUBJECTS = {
    "Apple Pay": "wallet phone watch contactless terminal checkout tap device",
    "exchange rate": "euros dollars currency conversion abroad holiday market pounds",
    "lost parcel": "courier delivery tracking doorstep depot driver package address",
    "password reset": "login locked email link account security username expired",
}


def tickets(count, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        subject = list(SUBJECTS)[number % len(SUBJECTS)]
        a, b, c, d = rng.choice(SUBJECTS[subject].split(), 4, replace=False)
        text = f"About the {subject}: my {a}, the {b}, a {c}, and our {d}."
        rows.append({"id": f"{seed}-{number}", "text": text, "theme": subject})
    return rows


def trained(folder, *settings, rows=None):
    source = write_csv(folder / "inbox" / "0.csv", rows or tickets(240))
    return run_in_process(bare_workspace(folder / "w", source.parent, (*QUICK_RUN, *settings)))


def change(workspace, *settings):
    workspace.params.write_text(render(override(load_params(workspace.params), settings)))


def ecrtm_topics(folder):
    return TOPICS.read(folder).filter(model="ecrtm")


def ask(model, url, name="m", **settings):
    """A model of `tickets(240)`, once a language model has named its topics."""
    asking = {"language_model.url": url, "language_model.model": name}
    return model.update(pl.DataFrame(tickets(240)), settings=asking | settings)


def topics_of(model):
    return model.topics.filter(model="ecrtm")


def completion(content, ending="stop"):
    return 200, json.dumps(
        {"choices": [{"message": {"content": content}, "finish_reason": ending}]}
    )


def naming(name, summary="About cards."):
    return completion(json.dumps({"name": name, "summary": summary}))
