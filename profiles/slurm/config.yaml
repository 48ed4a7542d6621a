# snakemake --profile profiles/slurm all, or in a project folder: seldflow run --profile slurm all
# Memory, time and GPUs come with each rule; see docs/clusters.md to change them or to name a partition.
executor: slurm
jobs: 100
# A retry has twice the memory. After a retry or a pre-emption, training resumes where it was.
retries: 3
slurm-requeue: true
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
