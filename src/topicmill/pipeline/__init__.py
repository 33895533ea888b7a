"""Declaring stages and running them."""
