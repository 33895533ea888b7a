# topicmill writes its own stages here, and leaves any that you add alone.
stages:
  survey:
    cmd: topicmill stage survey --alone
    always_changed: true
    outs:
      - data/interim/survey
  ingest:
    cmd: topicmill stage ingest --alone
    params:
      - ingest
    deps:
      - data/interim/survey/source.json
      - data/interim/survey/forgotten.json
      - data/interim/survey/ingest.code
    outs:
      - data/interim/documents.parquet
  recall:
    cmd: topicmill stage recall --alone
    always_changed: true
    deps:
      - data/interim/documents.parquet
    outs:
      - baseline/recall/remembered.parquet:
          persist: true
      - baseline/recall/earlier_terms.parquet:
          persist: true
      - baseline/recall/recent.parquet:
          persist: true
      - baseline/recall/untrained.parquet:
          persist: true
  preprocess:
    cmd: topicmill stage preprocess --alone
    params:
      - seed
      - preprocess
      - train_ecrtm.topics
    deps:
      - data/interim/documents.parquet
      - baseline/recall/earlier_terms.parquet
      - baseline/recall/remembered.parquet
      - baseline/recall/recent.parquet
      - baseline/recall/untrained.parquet
      - data/interim/survey/preprocess.code
    outs:
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - models/preprocessor.json
      - models/waiting.parquet
  take_baseline:
    cmd: topicmill stage take_baseline --alone
    always_changed: true
    deps:
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
    outs:
      - baseline/embed/release:
          persist: true
      - baseline/train_ecrtm/release:
          persist: true
      - baseline/train_ica/release:
          persist: true
      - baseline/curate/release:
          persist: true
      - baseline/evaluate/release:
          persist: true
  embed:
    cmd: topicmill stage embed --alone
    params:
      - seed
      - embed
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - baseline/recall/remembered.parquet
      - models/waiting.parquet
      - models/preprocessor.json
      - data/interim/survey/vectors.json
      - baseline/embed/release
      - data/interim/survey/embed.code
    outs:
      - models/word_vectors.parquet
      - data/interim/sentence_vectors.parquet
      - models/sentence_model.json
  train_ecrtm:
    cmd: topicmill stage train_ecrtm --alone
    params:
      - seed
      - embed
      - train_ecrtm
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - baseline/recall/remembered.parquet
      - models/word_vectors.parquet
      - data/interim/sentence_vectors.parquet
      - models/sentence_model.json
      - models/preprocessor.json
      - baseline/train_ecrtm/release
      - models/waiting.parquet
      - data/interim/survey/train_ecrtm.code
    outs:
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ecrtm_founders.parquet
      - models/witnesses.parquet
      - models/set_aside.parquet
  curate:
    cmd: topicmill stage curate --alone
    params:
      - seed
      - ingest
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - baseline/recall/remembered.parquet
      - data/interim/sentence_vectors.parquet
      - models/word_vectors.parquet
      - models/preprocessor.json
      - models/sentence_model.json
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - data/interim/survey/guidance.json
      - baseline/curate/release
      - data/interim/survey/curate.code
    outs:
      - models/guides.npz
      - models/guided_ids.json
      - models/corrected.parquet
      - models/part_members.parquet
      - data/interim/rejudged.parquet
  train_ica:
    cmd: topicmill stage train_ica --alone
    params:
      - seed
      - train_ica
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - baseline/recall/remembered.parquet
      - models/waiting.parquet
      - baseline/train_ica/release
      - data/interim/survey/train_ica.code
    outs:
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/ica_founders.parquet
  fit_distributions:
    cmd: topicmill stage fit_distributions --alone
    params:
      - seed
    deps:
      - models/ica.npz
      - models/ica_ids.parquet
      - data/interim/survey/fit_distributions.code
    outs:
      - data/processed/distributions.parquet
  assign:
    cmd: topicmill stage assign --alone
    deps:
      - data/interim/documents.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - data/interim/sentence_vectors.parquet
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - models/guides.npz
      - models/guided_ids.json
      - models/corrected.parquet
      - data/interim/survey/assign.code
    outs:
      - data/interim/unmerged_passage_topics.parquet
      - data/interim/main_topics.parquet
      - data/interim/unmerged_document_topics.parquet
  measure:
    cmd: topicmill stage measure --alone
    params:
      - seed
      - evaluate
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - data/interim/sentence_vectors.parquet
      - data/interim/unmerged_document_topics.parquet
      - data/interim/main_topics.parquet
      - models/preprocessor.json
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - data/interim/survey/reference.json
      - baseline/recall/remembered.parquet
      - models/guides.npz
      - models/guided_ids.json
      - models/corrected.parquet
      - data/interim/survey/measure.code
    outs:
      - data/interim/topic_measures.parquet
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
  name_topics:
    cmd: topicmill stage name_topics --alone
    params:
      - language_model
      - report.include_text
      - report.mask_personal_data
    deps:
      - data/interim/documents.parquet
      - models/preprocessor.json
      - models/sentence_model.json
      - data/interim/sentence_vectors.parquet
      - data/interim/unmerged_passage_topics.parquet
      - data/interim/topic_measures.parquet
      - baseline/evaluate/release
      - data/interim/survey/name_topics.code
    outs:
      - data/processed/automatic_names.parquet
      - baseline/name_topics/answers.json:
          persist: true
  evaluate:
    cmd: topicmill stage evaluate --alone
    params:
      - drift
      - report.include_text
      - report.mask_personal_data
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/passages.parquet
      - data/interim/main_topics.parquet
      - data/interim/unmerged_passage_topics.parquet
      - data/interim/unmerged_document_topics.parquet
      - data/interim/topic_measures.parquet
      - models/ecrtm_ids.parquet
      - models/ica_ids.parquet
      - models/ecrtm_lineage.json
      - models/ica_lineage.json
      - models/guided_ids.json
      - data/processed/automatic_names.parquet
      - topic_names.yaml
      - curation.yaml
      - models/preprocessor.json
      - baseline/recall/remembered.parquet
      - models/witnesses.parquet
      - data/interim/rejudged.parquet
      - baseline/evaluate/release
      - data/interim/survey/evaluate.code
    outs:
      - data/processed/topics.parquet
      - data/processed/assignments.parquet
      - data/processed/document_topics.parquet
      - data/interim/passage_topics.parquet
      - data/processed/arrivals.parquet
      - data/processed/curation.json
      - data/processed/changes.json
  suggest:
    cmd: topicmill stage suggest --alone
    params:
      - report.include_text
      - report.mask_personal_data
    deps:
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/passages.parquet
      - models/preprocessor.json
      - models/word_vectors.parquet
      - data/interim/sentence_vectors.parquet
      - data/interim/unmerged_passage_topics.parquet
      - data/interim/survey/suggest.code
    outs:
      - data/processed/suggestions.json
  report:
    cmd: topicmill stage report --alone
    params:
      - seed
      - ingest
      - preprocess
      - embed
      - train_ecrtm
      - train_ica
      - evaluate
      - report
    deps:
      - models/guides.npz
      - models/guided_ids.json
      - models/corrected.parquet
      - data/processed/curation.json
      - data/interim/documents.parquet
      - data/interim/vocabulary.parquet
      - data/interim/document_status.parquet
      - data/interim/passages.parquet
      - data/interim/sample.parquet
      - models/preprocessor.json
      - models/ecrtm.npz
      - models/ecrtm_ids.parquet
      - models/ecrtm_lineage.json
      - models/ica.npz
      - models/ica_ids.parquet
      - models/ica_lineage.json
      - data/interim/passage_topics.parquet
      - data/processed/assignments.parquet
      - data/processed/topics.parquet
      - data/processed/document_topics.parquet
      - data/processed/distributions.parquet
      - reports/metrics.json
      - data/processed/changes.json
      - data/interim/survey/stability.json
      - data/processed/curation.json
      - data/processed/suggestions.json
      - data/interim/survey/report.code
    outs:
      - reports/index.html
      - data/processed/topic_counts.parquet
