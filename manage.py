#!/usr/bin/env python
from dshadmin.cli import main

if __name__ == "__main__":
    main()
