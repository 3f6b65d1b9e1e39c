"""The entry point: a warm call if a session server will take it, else the CLI in this process."""

import os
import sys


def main() -> None:
    if address := os.environ.get("MYCELIUM_SOCKET"):
        from mycelium.session import client

        code = client.call(address, sys.argv[1:])
        if code is not None:
            os._exit(code)  # nothing is buffered, and tearing the interpreter down takes as long as the call
    try:
        from mycelium.cli import app
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(app.run(sys.argv[1:]))


if __name__ == "__main__":
    main()
