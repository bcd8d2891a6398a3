"""Whole steps beside the fastest MPIs."""
