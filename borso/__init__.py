"""Image search and concept tagging for museums, libraries and archives."""
