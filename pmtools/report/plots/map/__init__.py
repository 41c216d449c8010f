"""`plot map`. Where things go on it is worked out in `report/maps/`, as for the bulletin."""
