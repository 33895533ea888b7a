# The graph of the pipeline. `topicmill run` keeps these eight stages in step with the installed
# version and leaves any that you add alone.
#
# Code and inputs are reached through .topicmill/links/, so that this file is the same wherever
# they lie. Commands are constant, because DVC would run a ${setting} in them as shell code.
stages:
  ingest:
    cmd: topicmill stage ingest
    params: [ingest]
    deps:
      - .topicmill/links/source
      - .topicmill/links/code/tasks/ingest.py
      - .topicmill/links/code/corpus
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/shards.py
    outs:
      - data/interim/documents.parquet
  preprocess:
    cmd: topicmill stage preprocess
    params: [seed, preprocess]
    deps:
      - data/interim/documents.parquet
      - .topicmill/links/code/tasks/preprocess.py
      - .topicmill/links/code/corpus
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/shards.py
    outs:
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - models/preprocessor.json
  embed:
    cmd: topicmill stage embed
    params: [seed, embed]
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - .topicmill/links/vectors
      - baseline/embed
      - .topicmill/links/code/tasks/cooccurrence.py
      - .topicmill/links/code/tasks/embed.py
      - .topicmill/links/code/embeddings
      - .topicmill/links/code/tracking
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/counts.py
      - .topicmill/links/code/shards.py
      - .topicmill/links/code/tokens.py
    outs:
      - models/word_vectors.parquet
      - data/interim/sentence_vectors.parquet
  train_ecrtm:
    cmd: topicmill stage train_ecrtm
    params: [seed, embed, train_ecrtm]
    deps:
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sentence_vectors.parquet
      - models/word_vectors.parquet
      - data/interim/documents.parquet
      - baseline/train_ecrtm
      - .topicmill/links/code/tasks/train_ecrtm.py
      - .topicmill/links/code/ecrtm
      - .topicmill/links/code/embeddings
      - .topicmill/links/code/tracking
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/counts.py
      - .topicmill/links/code/tokens.py
    outs:
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
  train_ica:
    cmd: topicmill stage train_ica
    params: [seed, train_ica]
    deps:
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - baseline/train_ica
      - .topicmill/links/code/tasks/train_ica.py
      - .topicmill/links/code/ica
      - .topicmill/links/code/tracking
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/counts.py
      - .topicmill/links/code/tokens.py
    outs:
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
  fit_distributions:
    cmd: topicmill stage fit_distributions
    params: [seed]
    deps:
      - models/ica.npz
      - models/ica_ids.parquet
      - .topicmill/links/code/tasks/fit_distributions.py
      - .topicmill/links/code/distributions
      - .topicmill/links/code/ica
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/counts.py
    outs:
      - data/processed/distributions.parquet
  evaluate:
    cmd: topicmill stage evaluate
    params: [seed, evaluate, drift, report.include_text]
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sentence_vectors.parquet
      - data/processed/distributions.parquet
      - models/preprocessor.json
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ica.npz
      - models/ica_ids.parquet
      - topic_names.yaml
      - .topicmill/links/reference
      - models/ecrtm_lineage.json
      - models/ica_lineage.json
      - baseline/evaluate
      - .topicmill/links/code/tasks/assign.py
      - .topicmill/links/code/tasks/evaluate.py
      - .topicmill/links/code/tasks/reference.py
      - .topicmill/links/code/corpus
      - .topicmill/links/code/ecrtm
      - .topicmill/links/code/embeddings
      - .topicmill/links/code/evaluation
      - .topicmill/links/code/ica
      - .topicmill/links/code/tracking
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/counts.py
      - .topicmill/links/code/shards.py
      - .topicmill/links/code/tokens.py
    outs:
      - data/interim/passage_topics.parquet
      - data/processed/assignments.parquet
      - data/processed/topics.parquet
      - data/processed/document_topics.parquet
      - data/processed/arrivals.parquet
      - data/processed/changes.json
    metrics:
      - reports/metrics.json
    plots:
      - reports/plots/training.json:
          x: epoch
          y: loss
          title: ECRTM's training loss
      - reports/plots/topics.json:
          template: scatter
          x: share
          y: npmi
          title: Coherence and share of ECRTM's topics
  report:
    cmd: topicmill stage report
    params: [seed, ingest, preprocess, embed, train_ecrtm, train_ica, evaluate, report]
    deps:
      - data/interim/documents.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/passage_topics.parquet
      - data/processed/assignments.parquet
      - data/processed/topics.parquet
      - data/processed/document_topics.parquet
      - data/processed/distributions.parquet
      - models/preprocessor.json
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ica.npz
      - models/ica_ids.parquet
      - reports/metrics.json
      - .topicmill/links/stability
      - data/processed/changes.json
      - .topicmill/links/code/tasks/report.py
      - .topicmill/links/code/corpus
      - .topicmill/links/code/distributions
      - .topicmill/links/code/ecrtm
      - .topicmill/links/code/embeddings
      - .topicmill/links/code/evaluation
      - .topicmill/links/code/ica
      - .topicmill/links/code/report
      - .topicmill/links/code/workspace
      - .topicmill/links/code/archive.py
      - .topicmill/links/code/counts.py
      - .topicmill/links/code/tokens.py
    outs:
      - reports/index.html
