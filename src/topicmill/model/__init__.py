"""Fitting, updating, curating and scoring, from values to values. Nothing here knows a folder."""
