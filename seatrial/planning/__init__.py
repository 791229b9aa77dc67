"""Turns an image into a plan: reads its traits, selects its cases, and packages their scripts."""
