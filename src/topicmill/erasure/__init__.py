"""`topicmill forget`: erasing documents from all that a workspace keeps."""
