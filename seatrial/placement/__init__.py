"""Pure: where and when a case runs, and what SageMaker's answers mean."""
