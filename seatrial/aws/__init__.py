"""The ports on boto3. No other product code calls it."""
