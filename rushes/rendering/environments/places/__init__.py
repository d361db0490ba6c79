"""One function for each name in the catalogue, which furnishes an empty stage."""
