"""One clock-driven model of SageMaker, and the endpoint that serves it on this machine."""
