"""One job of one method, beside the library that is made for it."""
