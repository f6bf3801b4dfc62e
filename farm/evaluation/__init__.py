"""Splits, score tables, metrics and selection: arithmetic, with no audio or fitting."""
