# The workspace's format. Leave it.
format_version: 3
# The same seed gives the same results.
seed: 0

ingest:
  # A file, folder or glob, or a URL such as s3://bucket/exports/, sqlite:///tickets.db or
  # postgresql://host/db. Empty: the sample.
  source:
  # For a database: a SELECT, or a table's name. Empty: its only table.
  query:
  # By name or by position from 1. A list, as [subject, body], is joined. Empty: the obvious one.
  text_column:
  # In place of text_column: a survey's open questions, as [Q4, Q7]. Each answer is a document.
  questions:
  # Empty: ids are derived.
  id_column:
  # Known classes, for evaluation.
  label_column:
  # For shares over time.
  date_column:
  # For shares by group. Of a list, the first is the row's group.
  group_column:
  # A survey's weights.
  weight_column:
  # Stars, a score from 0 to 10, or a scale in words.
  rating_column:
  # The worst rating and the best, as [1, 5] or [5, 1], or every word from the worst to the best.
  # Other values are no ratings. Empty: worked out.
  rating_scale:
  # Rows that have the same id here are joined into one document.
  conversation_column:
  # Who wrote each row. Empty: the column that has the speakers.
  speaker_column:
  # Whose words count in a conversation, as [customer]. Empty: everyone's.
  speakers:
  # The other columns to keep with each row, as [region, rating]. []: none. Empty: all.
  keep_columns:
  # false: the table has no header row.
  header:
  # day_first, month_first, or a pattern such as "%d/%m/%Y". Empty: worked out from the dates.
  date_format:
  # Takes label, group and date from file paths, as in "{date}-{group}.txt". Empty: a document's
  # subfolder is its label.
  path_pattern:
  # A workbook's sheet, by name or position. Empty: the longest, and all that have its columns.
  sheet:
  # One character, or tab. Empty: detected.
  separator:
  # Empty: UTF-8, UTF-16 or Windows-1252, detected.
  encoding:
  # csv, json, jsonl, lines (a document per line) or text (a document per file). Empty: by file
  # extension.
  format:

preprocess:
  # An ISO 639-1 code, which picks the stop words. none: no stop words. With a list, as [en, de],
  # each row gets its own language's.
  language: en
  # true: leave out quoted replies, signatures, footers, templates and placeholders.
  drop_boilerplate: false
  # More words to leave out, as [acme, regards].
  stop_words: []
  # Words and phrases that no filter removes, as [ai, "c++", "credit card"].
  keep_words: []
  # true: count words under their dictionary form.
  lemmas: false
  # true: find phrases, such as "credit card".
  phrases: false
  # true: keep words with digits, such as 2FA.
  keep_codes: false
  # The shortest word to keep. Empty: what suits the script.
  min_length:
  # The vocabulary's largest size.
  max_terms: 10000
  # A term must be in this many documents. Empty: by corpus size.
  min_documents:
  # Drop terms that are in more than this share of documents.
  max_document_share: 1.0
  # Long documents are cut into passages of about this many words.
  passage_words: 100
  # true: find topics among the clauses of short texts. false: among whole texts. Empty: by clause
  # if most texts have several subjects.
  by_clause:
  # The share of documents kept from training, for evaluation.
  held_out: 0.1

embed:
  # corpus trains GloVe on your text. Or a vector file, or a Hugging Face repository such as
  # stanfordnlp/glove.
  source: corpus
  # Which file to read from a repository or a zip that holds several.
  file:
  # Size of the vectors to train, or to take from a GloVe zip.
  dimensions: 50
  # false: use pretrained vectors alone, without joining the corpus's own.
  join: true
  # For short texts: a sentence model, such as sentence-transformers/all-MiniLM-L6-v2. NAME,
  # NAME@REVISION or a folder.
  sentences:
  # true: sum that model's word vectors. Far faster, and less accurate.
  static: false

sentiment:
  # true: judge each mention as positive, negative or neutral.
  enabled: false
  # A classifier that labels a sample of English texts, once. NAME, NAME@REVISION or a folder.
  # Empty: none, which is a little less accurate.
  teacher: "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

train_ecrtm:
  # How many topics to find.
  topics: 50
  # default, or paper for the published recipe, which is far slower.
  preset: default
  # auto, cpu, cuda.
  device: auto
  # What keeps topics apart: ecr, dkm, dkm_entropy or none.
  regularizer: ecr
  # Empty: the preset decides.
  epochs:
  # The regulariser's weight. Empty: the preset decides.
  ecr_weight:
  # Each topic's share of the vocabulary. Empty: equal shares.
  cluster_sizes:

train_ica:
  # How many independent components to find.
  components: 12
  # default, or paper for raw counts of whole documents.
  preset: default
  # counts, tfidf, log_tfidf or balanced, to learn from counts even with a sentence model. Empty:
  # the preset decides.
  weighting:
  # dcov for distance covariance, or fastica, which is quicker.
  solver: dcov

evaluate:
  # How many of a topic's terms are listed and judged.
  top_terms: 15
  # A second corpus to measure coherence against: a file, folder or glob.
  reference:
  # Its text column. Empty: the obvious one.
  reference_text_column:

language_model:
  # An OpenAI-compatible server for names and summaries, as http://localhost:8080/v1. It is sent
  # some of your texts, and any key in TOPICMILL_LLM_KEY. Empty: names are phrases.
  url:
  # The model's name, as that server knows it.
  model:
  # Seconds to wait for each answer.
  timeout: 60

report:
  # The report's heading. Empty: the source's name.
  title:
  # false: leave out all passages, document ids and file names.
  include_text: true
  # Mask personal data, such as people's names, addresses and phones, in pages, names and messages.
  # false: for public text, such as news.
  mask_personal_data: true
  # How many passages to show for each topic.
  examples: 5
  # Of trends and topic_counts.parquet: day, week, month, quarter or year. Empty: by the span of the
  # dates.
  period:

compare:
  # Any of ecrtm, ica, lda, nmf, km, etm, nstm, wete, wlda, and ECRTM's ablations dkm, dkm_entropy
  # and no_ecr.
  models: ["ecrtm", "lda", "nmf"]
  # Numbers of topics to try. Empty: train_ecrtm.topics, half of it and twice it.
  topics:
  # How many seeds. Tests need at least 2.
  seeds: 3
  # Also run ECRTM with each of these values of ε, such as [0.1, 1].
  epsilons:
  # Epochs by model, such as {etm: 200}. Empty: each model decides.
  epochs:
  # A corpus with more passages than this is compared on a sample.
  sample: 20000

drift:
  # The share of alerts on shares that may be due to chance.
  false_discovery_rate: 0.02
  # A share must move this much: 0.01 is one point in 100.
  least_change: 0.01
  # A topic's share must also grow or shrink by this factor.
  least_ratio: 1.5
  # The same for the share of documents that hold a term.
  least_term_ratio: 3.0

gate:
  # Refuse if more than this share of the documents is gone.
  document_loss: 0.3
  # Refuse if the new rows' share of unreadable or blank ones is this much above the release's.
  unreadable_jump: 0.25
  # Refuse if the share of words that the release knows is lower by this fraction in the new
  # documents.
  known_words_fall: 0.5
  # Refuse a file whose new texts are shorter by this fraction than any earlier file's.
  length_fall: 0.7
  # Refuse a file if more than this share of its new texts follow new templates.
  template_share: 0.15
  # Refuse if the distinct top terms are under this share of the most possible.
  least_diversity: 0.4
  # Refuse if one topic takes more than this share of passages.
  largest_topic: 0.95
  # Refuse if mean NPMI is this much below the release's.
  coherence_fall: 0.08
  # Refuse if held-out fit is lower by this fraction of the release's.
  fit_fall: 0.3

refresh:
  # Older releases are deleted.
  keep_releases: 10
  # If the source holds only recent documents: for how many refreshes a sample of the older ones
  # still shapes the topics.
  remember: 12
  # Warn when no refresh has succeeded for this long.
  stale_after_hours: 192

compute:
  # Empty: this machine. Else a Dask scheduler, as tcp://HOST:8786.
  scheduler:
  # For workers with no shared disk: where shards pass, as s3://BUCKET/FOLDER.
  bucket:
