"""Models by their scores, and inputs by their relevance."""
