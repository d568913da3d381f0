"""Many images in, one results folder out."""
