"""Readers that turn a corpus, as its owner keeps it, into a manifest."""
