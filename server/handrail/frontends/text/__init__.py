"""The wording and the prompts that the front ends share."""
