"""The request and reply formats of the four APIs."""
