"""Move what is no longer wanted to the trash: sessions by rule, and DSH's leftovers."""
