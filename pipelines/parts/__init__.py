"""What the scripts in pipelines/ are made of."""
