# @package _global_
# One Slurm job for each job of the sweep. `out` and the data must be on a file system that the nodes share.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: cimtnet
    timeout_min: 720
    cpus_per_task: 8
    mem_gb: 16
    nodes: ${trainer.num_nodes}
    tasks_per_node: ${trainer.devices}
    gpus_per_node: ${trainer.devices}
    max_num_timeout: 10 # a job that runs out of time is queued again, and resumes
