"""A journal's settings. Every option is off until this user turns it on."""

from typing import NamedTuple

from mycelium.journal import text, userconfig
from mycelium.journal.errors import BadInput, MyceliumError
from mycelium.journal.store import Store


class Setting(NamedTuple):
    default: str
    meaning: str
    takes_switch: bool = True
    takes_number: bool = False

    def accepts(self, value: str) -> bool:
        is_number = value.isascii() and value.isdigit() and len(value) < 7 and int(value) > 0
        return (self.takes_number and is_number) or value == self.default or (self.takes_switch and value == "on")

    @property
    def choices(self) -> str:
        return "on or off" if self.takes_switch else "a number from 1" + (", or off" if self.default == "off" else "")


SETTINGS = {
    "peers": Setting("off", "Show the agent what Claude Code and Codex remember for the project."),
    "recall": Setting("off", "Add the few passages that match each prompt."),
    "capture": Setting("off", "Keep each conversation's text as a note under sessions/."),
    "capture-min-prompts": Setting("1", "The fewest prompts that make a conversation worth keeping.", False, True),
    "nudge": Setting("off", "Remind the agent to save after this many prompts without a write.", False, True),
    "maintenance": Setting("off", "Say, at most once a day, when tidying is due."),
    "autosync": Setting("off", "Sync in the background when a Pi session starts and ends."),
    "sync-private": Setting("off", "Also sync captured conversations and memory imported from other agents."),
}


def get(store: Store, key: str) -> str:
    setting = _named(key)
    value = (userconfig.get(store.root, key) or setting.default).lower()
    if not setting.accepts(value):
        raise MyceliumError(f"the setting {key} must be {setting.choices}; fix it with `mycelium config {key} VALUE`")
    return value


def is_on(store: Store, key: str) -> bool:
    return get(store, key) != "off"


def put(store: Store, key: str, value: str) -> None:
    setting, value = _named(key), value.strip().lower()
    if setting.takes_number and value.isascii() and value.isdigit():
        value = value.lstrip("0") or setting.default  # 0 means never, or no minimum
    if not setting.accepts(value):
        raise BadInput(f"{key} takes {setting.choices}, not {text.clip(value, 40)!r}")
    userconfig.put(store.root, key, value)


def _named(key: str) -> Setting:
    if key not in SETTINGS:
        raise BadInput(f"there is no setting {text.clip(key, 40)!r}; choose from {', '.join(SETTINGS)}")
    return SETTINGS[key]
