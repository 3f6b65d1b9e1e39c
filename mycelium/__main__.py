"""The entry point: a warm call if a session server will take it, else the CLI in this process."""

import gc
import posix  # built in, whereas `os` would cost the binary a millisecond
import sys


def main() -> None:
    if address := posix.environ.get(b"MYCELIUM_SOCKET"):
        from mycelium.session import client

        code = client.call(address, sys.argv[1:])
        if code is not None:
            posix._exit(code)  # nothing is buffered, and tearing the interpreter down takes as long as the call
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    # Having freed one block this large, glibc reuses smaller ones instead of taking new pages from the kernel for each.
    bytes(4 << 20)
    try:
        from mycelium.cli import app

        sys.exit(app.run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # or Python's exit would search every object for cycles


if __name__ == "__main__":
    main()
