"""TaskBench's prompts and metrics."""
