"""Rows that the user reviewed: the records, what they teach, and which rows to ask for next."""
