"""Where things go on a map. The bulletin draws that as SVG, and `plot map` with matplotlib."""
