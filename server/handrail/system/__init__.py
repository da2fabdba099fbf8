"""The one way to reach the operating system: files, programs, processes, secrets and the network."""
