#!/bin/bash
# What `ray up` runs on each machine: node.sh install [EXTRAS] | head | worker HEAD_ADDRESS
set -euo pipefail
cd ~

if [ "$1" = install ]; then
    [ -d farm-venv ] || python3 -m venv farm-venv
    rm -rf dialect-farm/build
    farm-venv/bin/python -m pip install --quiet --constraint dialect-farm/requirements/pins.txt \
        "./dialect-farm${2:+[$2]}"
    # For `ray attach`, `ray exec` and `ray down`, which look for ray on the PATH.
    activate='. ~/farm-venv/bin/activate'
    grep -qsxF "$activate" .bashrc || echo "$activate" >>.bashrc
    exit
fi

. farm-venv/bin/activate
# Jobs inherit these.
export FARM_HOME=${FARM_HOME:-~/farm-home}
export RAY_USAGE_STATS_ENABLED=0
export RAY_USAGE_STATS_REPORT_URL=none # or a head reports that it does not report
ulimit -Sn hard
ray stop
case $1 in
head)
    ray start --head --port=6379 --dashboard-host=127.0.0.1 \
        --autoscaling-config="$HOME/ray_bootstrap_config.yaml"
    ;;
worker) ray start --address="$2:6379" ;;
esac
