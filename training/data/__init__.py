"""Reading the data directory: its tables, images, masks and labels."""
