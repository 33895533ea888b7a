"""One peer of `benchmarks.short_topics`, in the peers' environment: NAME FOLDER TOPICS SEED."""

import csv
import sys
from pathlib import Path

import numpy as np


def kmeans(texts, vectors, topics, seed):
    from sklearn.cluster import KMeans

    return KMeans(topics, random_state=seed).fit_predict(vectors)


def bertopic(texts, vectors, topics, seed):
    from bertopic import BERTopic
    from umap import UMAP

    # BERTopic's own UMAP settings, with a seed. It counts the outliers as a topic.
    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    model = BERTopic(umap_model=umap, nr_topics=topics + 1)
    found, _ = model.fit_transform(texts, vectors)
    # Left as one cluster, the outliers would count against it.
    return model.reduce_outliers(texts, found, strategy="embeddings", embeddings=vectors)


def keynmf(texts, vectors, topics, seed):
    from turftopic import KeyNMF

    model = KeyNMF(topics, encoder="sentence-transformers/all-MiniLM-L6-v2", random_state=seed)
    return model.fit_transform(texts, embeddings=vectors).argmax(axis=1)


if __name__ == "__main__":
    name, folder, topics, seed = sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:])
    with (folder / "texts.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    found = globals()[name](texts, np.load(folder / "vectors.npy"), topics, seed)
    np.save(folder / f"{name}-{seed}.npy", found)
