"""`topicmill review`: sheets of rows that go out to be reviewed, and files that come back."""
