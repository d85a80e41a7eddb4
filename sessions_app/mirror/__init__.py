"""Keeps the database equal to the disk. This file stays empty because worker processes import the package."""
