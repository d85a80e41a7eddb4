"""Invented DSH homes, for `serve --demo`, tests and benchmarks."""
