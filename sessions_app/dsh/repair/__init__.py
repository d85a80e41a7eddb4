"""Replay a log by the rules that DSH 0.2.1 applies when it opens one.

Each rule is written once, with its cure: where a rule is broken, the replay notes a flaw and carries on from the mended
state. Checking a log is a replay whose lines are thrown away, and repairing it is the same replay written down.
"""
