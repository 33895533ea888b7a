"""The analyst's edits: reading them, fitting them to a model, and what became of them."""
