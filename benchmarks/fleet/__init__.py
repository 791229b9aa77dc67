"""Simulations of many images at once, and of slow or scarce hardware."""
