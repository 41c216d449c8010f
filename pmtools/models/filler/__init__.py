"""The model behind `pmtools fill`. It is fitted anew to each table, and never saved.

`first_guess.py` kriges a gap from the station's companions, and carries the error at the gap's ends into it.
`adjusting.py` and then the network of `correcting.py` correct that guess, from what `inputs.py` lists. They learn how
from readings that `hiding.py` hides in gaps like the table's own. `model.py` puts these together.
"""
