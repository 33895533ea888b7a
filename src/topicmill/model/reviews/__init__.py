"""Rows that the user reviewed: their records, and what a model keeps of them."""
