"""From an image to cones, without torch."""
