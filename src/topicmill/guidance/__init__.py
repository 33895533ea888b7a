"""Steering a trained model by examples: tracked topics, splits and reviews, on arrays."""
