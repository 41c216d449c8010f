"""Values through time: what is shown, and three ways to draw it."""
