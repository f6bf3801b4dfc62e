"""Classifiers behind one small interface."""
