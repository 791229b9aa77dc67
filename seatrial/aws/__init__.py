"""The ports' implementations on boto3, and the names of the gate's resources."""
