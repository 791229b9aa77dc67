# Pipelines of two executions. Each case has its own instance type, for the scenario's sake.
x-piped: &piped
  source: ./script
  entry_point: train.py
  timeout: 20m
  environment: {QUICK_JOB: completes}
  pipeline: {parameters: [InstanceCount, EntryPoint, SourceDir], executions: [{}, {}]}
  expect: {files: ["model/rank-{rank}.json"]}
cases:
  - {<<: *piped, id: ends-after-shortage, instance_type: ml.c6i.xlarge}
  - {<<: *piped, id: ends-after-refusal, instance_type: ml.c6i.2xlarge}
  - {<<: *piped, id: ends-after-pending, instance_type: ml.c6i.4xlarge}
  - {<<: *piped, id: ends-after-late-shortage, instance_type: ml.c6i.8xlarge}
  - {<<: *piped, id: ends-nowhere, instance_type: ml.c6i.12xlarge}
  - {<<: *piped, id: ends-failing, instance_type: ml.m6i.xlarge, environment: {QUICK_JOB: fails}}
  - {<<: *piped, id: hangs, instance_type: ml.m6i.2xlarge, environment: {QUICK_JOB: hangs}}
  - <<: *piped
    id: ends-for-real
    instance_type: ml.m6i.4xlarge
    environment: {}
    pipeline:
      parameters: [InstanceType, EntryPoint, SourceDir]
      output_path: "joined/{InstanceType}/{PipelineExecutionId}"
      executions: [{}, {}]
    expect: {files: ["model/{host}.json"]}
