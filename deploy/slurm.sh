#!/usr/bin/env bash
# With gridarena's environment active: sbatch deploy/slurm.sh env=ffa_snake stop.seconds=30000
# Every core is a Learner. Near its time limit the job saves and goes back into the queue, and then resumes.
#SBATCH --job-name=gridarena
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180
set -euo pipefail

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
scratch=$(mktemp -d /tmp/ray-XXXXXX) # a short path, for Ray's sockets

# This script runs on the first node.
python -m gridarena.cluster.node --head --num-cpus=0 --temp-dir="$scratch" >"$scratch/head.log" &
head=$!
trap 'set +e; kill $head; wait $head; rm -r "$scratch"' EXIT
until [ -s "$scratch/ray_current_cluster" ]; do kill -0 $head && sleep 1 || exit 1; done
address=$(<"$scratch/ray_current_cluster")
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    python -m gridarena.cluster.node --address="$address" --num-cpus="$SLURM_CPUS_PER_TASK" >"$scratch/nodes.log" &

gridarena train cluster.address="$address" cluster.learners=$((SLURM_JOB_NUM_NODES * SLURM_CPUS_PER_TASK)) \
    run_dir="runs/slurm-$SLURM_JOB_ID" "$@" &
training=$!
trap 'kill -TERM $training; wait $training && exit || scontrol requeue "$SLURM_JOB_ID"' USR1
wait $training
