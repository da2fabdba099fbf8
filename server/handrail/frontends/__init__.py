"""The five ways to use Handrail. Each goes through `app/`."""
