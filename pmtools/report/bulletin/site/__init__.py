"""A bulletin as a static site: the page, the feeds, and the folder that holds them."""
