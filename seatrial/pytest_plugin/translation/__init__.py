"""Turns a CreateTrainingJob request into a case."""
