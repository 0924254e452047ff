"""Opening what earlier releases wrote, and keeping clear of their running programs."""
