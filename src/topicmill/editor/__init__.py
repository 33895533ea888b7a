"""`topicmill open`: the report on loopback, where edits and reviews are saved and take effect."""
