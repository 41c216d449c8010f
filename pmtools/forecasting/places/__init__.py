"""`pmtools predict --at`: forecasts for places without a monitor, from those of the stations around them.

It reads the stations' forecast table, so it knows nothing of the model but that it gives an interval.
"""
