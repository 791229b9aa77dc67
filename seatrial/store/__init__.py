"""The results table: its DynamoDB form, and the queries that read a run back."""
