"""Ground, rooms, and the placing of objects on them."""
