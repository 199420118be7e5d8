"""Series of maps: one file whose bands are the dates, or a file for each date."""
