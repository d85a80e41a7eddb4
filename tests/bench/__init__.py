"""The benchmark: python -m tests.bench. docs/benchmarks.md gives the method."""
