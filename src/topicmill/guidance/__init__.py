"""Steering a trained model by examples: tracked topics, splits and corrections, on arrays."""
