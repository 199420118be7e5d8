"""Files of pixels, and the numbers that they store."""
