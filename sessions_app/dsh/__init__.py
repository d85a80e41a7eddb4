"""All knowledge of DeepSeek Harness. Nothing here imports Django, so worker processes start quickly."""
