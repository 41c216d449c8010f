"""`pmtools fill`. The method is in models/filler/."""
