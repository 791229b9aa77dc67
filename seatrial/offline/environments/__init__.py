"""Environments that the offline mode builds on first need, in the user's cache folder."""

from seatrial.offline.environments.builder import BuildError, cache_folder, ensure
from seatrial.offline.environments.recipe import Environment, Recipe

__all__ = ["BuildError", "Environment", "Recipe", "cache_folder", "ensure"]
