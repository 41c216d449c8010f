"""Our jobs, done with other libraries. They run in an environment of their own, named by PEER_PYTHON."""
