"""A release gate for SageMaker training images."""
