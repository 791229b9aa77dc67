name: lone
regions: [us-west-2]
job_role: arn:aws:iam::111122223333:role/team/training
repositories:
  theirs:
    suites: [mpi/ranks]
