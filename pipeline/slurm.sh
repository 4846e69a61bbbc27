#!/usr/bin/env bash
# A study on a cluster. Run it on the login node, with TEXSEL_LAB, TEXSEL_STORE and TEXSEL_PASSWORD set:
#   pipeline/slurm.sh pipeline/zhuang2017 20 --sbatch partition=gpu --sbatch gpus=1 --sbatch cpus-per-task=8
set -euo pipefail
study=$1 workers=$2
shift 2

texsel submit "$study"
texsel work --slurm --workers "$workers" "$@"
echo "Follow it with 'texsel status'. Then: texsel report $study"
