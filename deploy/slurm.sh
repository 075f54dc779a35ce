#!/usr/bin/env bash
# With gridarena's environment active: sbatch deploy/slurm.sh env=ffa_snake stop.seconds=3000
# The first node has the driver, and every core of the others is a Learner. A job that is requeued resumes.
#SBATCH --job-name=gridarena
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@120
set -euo pipefail

export RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN

host=$(hostname)
port=$((20000 + SLURM_JOB_ID % 10000))
workers=$((SLURM_JOB_NUM_NODES - 1))

# This script runs on the first node. Ray's processes end with the job.
ray start --head --port="$port" --num-cpus=0 --include-dashboard=false
srun --nodes="$workers" --ntasks="$workers" --exclude="$SLURMD_NODENAME" \
    ray start --block --address="$host:$port" --num-cpus="$SLURM_CPUS_PER_TASK" &

# exec, so that the signal before the time limit reaches it, and it saves.
exec gridarena train cluster.address="$host:$port" cluster.learners=$((workers * SLURM_CPUS_PER_TASK)) \
    run_dir="runs/slurm-$SLURM_JOB_ID" "$@"
