"""What the variables are: their possible values, their units, and how they are averaged."""
