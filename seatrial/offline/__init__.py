"""The gate on this machine: an emulator, a SageMaker endpoint and real training hosts."""
