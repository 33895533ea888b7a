"""The trained model as one object, and scoring with it."""
