"""Manifests, audio, annotation readers and the synthetic corpus."""
