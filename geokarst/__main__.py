"""``python -m geokarst``."""

from geokarst.cli import main

if __name__ == "__main__":
    main()
