"""`topicmill api`: scoring over HTTP."""
