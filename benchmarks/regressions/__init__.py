"""How well slow-downs are caught on seeded histories, beside two other methods."""
