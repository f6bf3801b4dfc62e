"""The terminal summary, result files, the HTML report and MLflow."""
