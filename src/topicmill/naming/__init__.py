"""Names for topics: phrases of their own texts, or the words of a language model."""
