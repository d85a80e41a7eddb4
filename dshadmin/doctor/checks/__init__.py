"""One file for each subject. Each has `SECTIONS`, its sections on the page, and `find`, which yields its findings."""
