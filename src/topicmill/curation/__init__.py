"""curation.yaml: reading the analyst's edits, fitting them to a model, and what became of them."""
