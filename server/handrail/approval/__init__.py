"""What runs unasked, what asks, and what is refused."""
