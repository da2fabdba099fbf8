"""Gets replies from models: the pool, failover and the budget, above the providers and their wire formats."""
