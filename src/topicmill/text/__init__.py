"""From rows to passages of terms."""
