"""The table of stations or places that a user gives. Start reading at stations.py."""
