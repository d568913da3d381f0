"""The same retina at two visits."""
