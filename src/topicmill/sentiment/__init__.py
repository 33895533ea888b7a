"""Telling praise from complaint, and both from what is no opinion."""
