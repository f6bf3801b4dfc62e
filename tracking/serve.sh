#!/bin/sh
# One MLflow server for a team: runs in PostgreSQL, artifacts in S3. See docs/tracking.md.
#
#   FARM_TRACKING_DATABASE=postgresql://mlflow@localhost/mlflow \
#   FARM_TRACKING_ARTIFACTS=s3://BUCKET/results/mlflow tracking/serve.sh [MLFLOW SERVER OPTIONS]
#
# The server has no login, so it listens on loopback, and members reach it through SSH.
set -eu
: "${FARM_TRACKING_DATABASE:?must be like postgresql://mlflow@localhost/mlflow}"
: "${FARM_TRACKING_ARTIFACTS:?must be like s3://BUCKET/results/mlflow}"

# Not an argument, which `ps` would show. The driver is named because SQLAlchemy's default varies.
MLFLOW_BACKEND_STORE_URI="postgresql+psycopg2://${FARM_TRACKING_DATABASE#*://}"
export MLFLOW_BACKEND_STORE_URI
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false # its workers would take 2 GB

# Artifacts pass through the server, so only this machine needs rights to the bucket.
exec python -m mlflow server --host 127.0.0.1 --port 5000 --workers 2 \
    --serve-artifacts --artifacts-destination "$FARM_TRACKING_ARTIFACTS" "$@"
