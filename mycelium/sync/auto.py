"""The `autosync` option: a sync in the background that nobody waits for."""

import os

from mycelium.journal import settings
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Store
from mycelium.sync import status

TIMEOUT_SECONDS = 120


def start(store: Store, program: list[str]) -> None:
    """Start a sync, if the option is on and a remote is known, and return at once. It never raises.

    `program` runs the `mycelium` command. If the sync fails, the next start says so, and so does `doctor`.
    """
    try:
        if settings.is_on(store, "autosync") and status.remote(store):
            if failure := status.last_failure(store):
                store.notify(failure)
            _detach(store, [*program, "sync", "--timeout", str(TIMEOUT_SECONDS)])
    except (OSError, MyceliumError) as error:
        store.notify(f"autosync did not start: {error}")


def _detach(store: Store, command: list[str]) -> None:
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name != "MYCELIUM_SOCKET"} | {
        "MYCELIUM_MOUNT": store.root,
        "MYCELIUM_AGENT_ID": store.identity.agent_id,
        "MYCELIUM_SESSION_ID": store.identity.session_id,
    }
    # The shell ends at once, which leaves the sync to init: we have no child to reap, and it holds none of our pipes.
    subprocess.run(
        ["/bin/sh", "-c", '"$@" &', "sh", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
        check=False,
    )
