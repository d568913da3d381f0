"""Files in and out. The only layer that converts coordinates."""
