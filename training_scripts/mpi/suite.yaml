description: The toolkit's MPI runner, with mpi4py, when all goes well and when a rank fails.

x-job: &job
  source: [., ../common]
  entry_point: ranks.py
  launcher: mpi
  instance_type: ml.c5.2xlarge
  instance_count: 2
  processes_per_host: 1
  timeout: 25m

x-every-rank: &every-rank
  contents:
    "output/rank-{rank}.json":
      world_size: {equals: "{world_size}", hint: the ranks did not all meet}
      rank: "{rank}"
      local_rank: "{local_rank}"
      host: "{host}"
      all_reduce: {sum_of: sent, hint: the all-reduce gives wrong sums}

x-rank-0-fails: &rank-0-fails
  status: failed
  failure_reason: [ExecuteUserScriptError]
  marker:
    file: "output/failure-on-rank-0-of-{world_size}"
    log: 'planned failure on rank 0 of {world_size}\b'

cases:
  - id: ranks
    description: Eight ranks know their rank, local rank and size, and hold the exact sum.
    <<: *job
    processes_per_host: 4
    expect: *every-rank

  - id: all-processes-finish
    description: The job waits for a rank on the second host that finishes 20 s late.
    <<: *job
    processes_per_host: 2
    hyperparameters: {last_rank_late_by: 20}
    expect: *every-rank

  - id: no-stall
    description: When rank 0 raises while its peer waits in a collective, the job fails promptly.
    <<: *job
    hyperparameters: {node_to_fail: 0}
    expect:
      <<: *rank-0-fails
      within: 8m

  - id: single-host-failure
    description: A script that raises on a single host fails the job, with a failure reason.
    <<: *job
    instance_count: 1
    hyperparameters: {node_to_fail: 0}
    expect: *rank-0-fails

  - id: distributed-failure
    description: A rank that raises on the second host fails the job, with a failure reason.
    <<: *job
    hyperparameters: {node_to_fail: 1}
    expect:
      status: failed
      failure_reason: [ExecuteUserScriptError]
      marker:
        file: "output/failure-on-rank-1-of-{world_size}"
        log: 'planned failure on rank 1 of {world_size}\b'
