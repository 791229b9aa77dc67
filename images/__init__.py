"""The reference training image."""
