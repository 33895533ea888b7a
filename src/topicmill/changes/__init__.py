"""What differs from the last release: documents, topics' ids, shares and terms."""
