"""Time steps, clocks, the calendar, and the gaps between rows."""
