"""A simulation of minutes from push to verdict when capacity is scarce."""
