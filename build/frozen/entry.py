"""What the frozen program runs. Every call pays for this file, a warm one too, so it imports next to nothing."""

import posix
import sys


def restore_environment() -> None:
    """Undo the bootloader's changes, so that git or Pi loads its own libraries. Our loader has read them already."""
    variables = posix.environ  # os.environ is made from this, once something imports os
    for name in [name for name in variables if name.startswith(b"_PYI_")]:
        del variables[name]
        posix.unsetenv(name)
    if sys.platform != "linux":
        return
    if (original := variables.pop(b"LD_LIBRARY_PATH_ORIG", None)) is None:
        variables.pop(b"LD_LIBRARY_PATH", None)
        posix.unsetenv(b"LD_LIBRARY_PATH")
    else:
        variables[b"LD_LIBRARY_PATH"] = original
        posix.putenv(b"LD_LIBRARY_PATH", original)
        posix.unsetenv(b"LD_LIBRARY_PATH_ORIG")


def name_launcher(build: str) -> None:
    """A Pi session runs the unpacked program directly, but a hook must name the single file, which outlasts it."""
    if b"MYCELIUM_LAUNCHER" in posix.environ:
        return
    try:
        with open(f"{build}/launcher", "rb", buffering=0) as record:
            launcher = record.read()
    except OSError:
        return
    if posix.access(launcher, posix.X_OK):
        posix.environ[b"MYCELIUM_LAUNCHER"] = launcher


def hold_cached_build(build: str) -> None:
    """If the single file unpacked us, keep our folder from being cleared for as long as this process lives."""
    try:
        opened = posix.open(f"{build}/in-use", posix.O_RDONLY)
    except OSError:
        return
    import fcntl

    try:
        # A high number, so that it never stands in for a closed standard stream.
        fcntl.flock(fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 10), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return  # where nothing can be locked, nothing is cleared
    finally:
        posix.close(opened)
    if posix.environ.pop(b"_MYCELIUM_UNPACKED", None):
        posix.unsetenv(b"_MYCELIUM_UNPACKED")
        import old_builds

        old_builds.clear(beside=build)


def unpack_again(build: str, missing: ImportError) -> None:
    """A cleaner of old files takes the modules that are seldom read. The launcher replaces a build with no program."""
    launcher = posix.environ.get(b"MYCELIUM_LAUNCHER")
    if not launcher or not posix.access(f"{build}/in-use", posix.F_OK):
        raise missing
    posix.unlink(sys.executable)
    quiet = [(posix.POSIX_SPAWN_OPEN, 1, "/dev/null", posix.O_WRONLY, 0)]
    posix.waitpid(posix.posix_spawn(launcher, [launcher, b"--version"], posix.environ, file_actions=quiet), 0)
    sys.exit(f"mycelium: part of {missing.name} was missing from {build}, which was unpacked again; repeat the command")


sys.frozen = True  # type: ignore[attr-defined]
restore_environment()
folder = sys.executable.rpartition("/")[0]
name_launcher(folder)
hold_cached_build(folder)

try:
    from mycelium.__main__ import main

    main()
except ImportError as error:
    unpack_again(folder, error)
