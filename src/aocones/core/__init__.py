"""The frozen types and errors that every layer shares."""
