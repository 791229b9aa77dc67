"""A deployment in memory and in virtual time, around the product's own steps."""
