"""The entry point."""

import sys


def main() -> None:
    from mycelium.cli import app

    sys.exit(app.run(sys.argv[1:]))


if __name__ == "__main__":
    main()
