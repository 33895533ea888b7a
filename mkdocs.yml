# `make site` builds the manual into site/.
site_name: topicmill
use_directory_urls: false
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
# `offline` lets pages that are opened from the disk search too, with a script from the web.
plugins: [search, offline]
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format
nav:
  - Home: README.md
  - Tutorial: tutorial.md
  - glossary.md
  - Guides:
      - guides/sources.md
      - guides/text.md
      - guides/report.md
      - guides/sentiment.md
      - guides/curating.md
      - guides/reviewing.md
      - guides/editing.md
      - guides/results.md
      - guides/refreshing.md
      - guides/operations.md
      - guides/personal-data.md
      - guides/python.md
      - guides/comparing.md
      - guides/scaling.md
      - guides/pipeline.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/tables.md
      - reference/input.md
      - reference/monitoring.md
      - reference/python.md
  - Methods:
      - methods/counting.md
      - methods/over-time.md
      - methods/statistics.md
      - methods/ecrtm.md
      - methods/ica.md
      - methods/benchmarks.md
      - methods/paper-tables.md
      - methods/speed.md
  - development.md
  - CHANGELOG.md
