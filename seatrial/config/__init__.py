"""The YAML files that users write: their schemas, how they are read, and prices."""
