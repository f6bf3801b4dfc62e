"""A trained model, ensemble or fusion: save, load and predict."""
