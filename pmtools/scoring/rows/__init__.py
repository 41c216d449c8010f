"""Which rows of a forecast table can be scored."""
