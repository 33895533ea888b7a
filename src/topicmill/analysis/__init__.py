"""What a model's verdicts add up to: counts, changes, restated figures and suggestions."""
