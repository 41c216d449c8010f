"""The peers of the commands that read, change and draw tables."""
