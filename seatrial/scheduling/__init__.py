"""Pure policy: where and when a case asks for capacity, and what the answers mean."""
