"""Where a report goes when no place is named: outside any checkout, so that no commit picks it up."""

import os

from mycelium.journal import userconfig
from mycelium.journal.store import Store


def usual_place(store: Store) -> str:
    name = os.path.basename(userconfig.folder_for(store.root))
    return f"{userconfig.user_folder('XDG_CACHE_HOME', '~/.cache')}/reports/{name}.html"
