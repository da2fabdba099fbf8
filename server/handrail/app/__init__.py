"""Sessions, and the wiring of their parts. Front ends use Handrail through this package."""
