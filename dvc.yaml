# topicmill writes its own stages here, and leaves any that you add alone.
stages:
  survey:
    cmd: topicmill stage survey
    always_changed: true
    outs:
      - data/interim/survey
      - baseline/release:
          persist: true
      - baseline/inputs.json:
          persist: true
  ingest:
    cmd: topicmill stage ingest
    params:
      - ingest
    deps:
      - data/interim/survey/source.json
      - data/interim/survey/forgotten.json
      - data/interim/survey/store.code
      - data/interim/survey/ingest.code
    outs:
      - data/processed/corpus.json
      - data/store/rows:
          persist: true
      - data/store/texts:
          persist: true
      - data/store/cells:
          persist: true
  preprocess:
    cmd: topicmill stage preprocess
    params:
      - seed
      - preprocess
      - embed
      - train_ecrtm
      - train_ica
      - refresh.remember
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - baseline/release
      - data/interim/survey/guidance.json
      - data/interim/survey/vectors.json
      - data/interim/survey/preprocess.code
    outs:
      - data/store/tokens:
          persist: true
      - data/store/terms:
          persist: true
      - models/plan.json
      - models/preprocessor.json
      - data/interim/chosen.parquet
      - data/interim/remembered.parquet
      - models/recipe.json
  embed:
    cmd: topicmill stage embed
    params:
      - seed
      - embed
      - sentiment
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - data/store/tokens
      - data/store/terms
      - models/plan.json
      - models/preprocessor.json
      - data/interim/chosen.parquet
      - data/interim/remembered.parquet
      - baseline/release
      - data/interim/survey/vectors.json
      - data/interim/survey/embed.code
    outs:
      - data/store/vectors:
          persist: true
      - models/word_vectors.parquet
      - models/sentence_model.json
      - models/sentiment.npz
  train_ecrtm:
    cmd: topicmill stage train_ecrtm
    params:
      - seed
      - embed
      - train_ecrtm
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - data/store/tokens
      - data/store/terms
      - data/store/vectors
      - models/plan.json
      - models/preprocessor.json
      - data/interim/chosen.parquet
      - data/interim/remembered.parquet
      - models/word_vectors.parquet
      - models/sentence_model.json
      - models/sentiment.npz
      - baseline/release
      - data/interim/survey/train_ecrtm.code
    outs:
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ecrtm_founders.parquet
      - models/witnesses.parquet
      - models/set_aside.parquet
  train_ica:
    cmd: topicmill stage train_ica
    params:
      - seed
      - train_ica
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - data/store/tokens
      - data/store/terms
      - data/store/vectors
      - models/plan.json
      - models/preprocessor.json
      - data/interim/chosen.parquet
      - data/interim/remembered.parquet
      - models/sentence_model.json
      - baseline/release
      - data/interim/survey/train_ica.code
    outs:
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/ica_founders.parquet
  fit_distributions:
    cmd: topicmill stage fit_distributions
    params:
      - seed
    deps:
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/ica_founders.parquet
      - data/interim/survey/fit_distributions.code
    outs:
      - data/processed/distributions.parquet
  assign:
    cmd: topicmill stage assign
    params:
      - seed
      - ingest
      - preprocess.held_out
      - evaluate
      - language_model
      - report.include_text
      - report.mask_personal_data
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - data/store/tokens
      - data/store/terms
      - data/store/vectors
      - models/plan.json
      - models/preprocessor.json
      - data/interim/chosen.parquet
      - data/interim/remembered.parquet
      - models/recipe.json
      - models/word_vectors.parquet
      - models/sentence_model.json
      - models/sentiment.npz
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ecrtm_founders.parquet
      - models/witnesses.parquet
      - models/set_aside.parquet
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/ica_founders.parquet
      - baseline/release
      - data/interim/survey/guidance.json
      - data/interim/survey/reference.json
      - data/interim/survey/assign.code
    outs:
      - data/store/results:
          persist: true
      - models/guides.npz
      - models/guided_ids.json
      - models/part_members.parquet
      - models/held.parquet
      - models/cues.parquet
      - models/descriptions.parquet
      - models/measures.json
      - baseline/answers.json:
          persist: true
      - data/interim/vitals.json
  evaluate:
    cmd: topicmill stage evaluate
    params:
      - ingest
      - drift
      - report.include_text
      - report.mask_personal_data
      - report.period
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - data/store/tokens
      - data/store/terms
      - data/store/vectors
      - data/store/results
      - models/plan.json
      - models/preprocessor.json
      - models/recipe.json
      - models/word_vectors.parquet
      - models/sentence_model.json
      - models/sentiment.npz
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ecrtm_founders.parquet
      - models/witnesses.parquet
      - models/set_aside.parquet
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/ica_founders.parquet
      - models/guides.npz
      - models/guided_ids.json
      - models/part_members.parquet
      - models/held.parquet
      - models/cues.parquet
      - models/descriptions.parquet
      - models/measures.json
      - baseline/release
      - topic_names.yaml
      - curation.yaml
      - reviews.csv
      - data/interim/survey/evaluate.code
    outs:
      - data/store/taught:
          persist: true
      - data/processed/topics.parquet
      - data/processed/assignments.parquet
      - data/processed/mentions.parquet
      - data/processed/document_topics.parquet:
          persist: true
      - data/processed/arrivals.parquet
      - data/processed/accuracy.parquet
      - models/lessons.parquet
      - data/processed/curation.json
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
    params:
      - seed
      - ingest
      - preprocess
      - embed
      - sentiment
      - train_ecrtm
      - train_ica
      - evaluate
      - report
    deps:
      - data/processed/corpus.json
      - data/store/rows
      - data/store/texts
      - data/store/cells
      - data/interim/survey/store.code
      - data/store/tokens
      - data/store/terms
      - data/store/vectors
      - data/store/results
      - data/store/taught
      - models/plan.json
      - models/preprocessor.json
      - models/recipe.json
      - models/word_vectors.parquet
      - models/sentence_model.json
      - models/sentiment.npz
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ecrtm_founders.parquet
      - models/witnesses.parquet
      - models/set_aside.parquet
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/ica_founders.parquet
      - models/guides.npz
      - models/guided_ids.json
      - models/part_members.parquet
      - models/held.parquet
      - models/cues.parquet
      - models/descriptions.parquet
      - models/measures.json
      - data/processed/curation.json
      - models/lessons.parquet
      - data/processed/topics.parquet
      - data/processed/changes.json
      - data/processed/distributions.parquet
      - data/interim/survey/stability.json
      - data/interim/survey/report.code
    outs:
      - reports/index.html
      - data/processed/topic_counts.parquet
      - data/processed/drivers.parquet
      - data/processed/suggestions.json
      - data/store/maps:
          persist: true
