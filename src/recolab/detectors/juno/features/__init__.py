"""From an event's hits to one row of numbers."""
