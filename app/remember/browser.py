"""Runs in a guest, as the desktop user: packs and unpacks Chromium's data.

restore FILE   replaces the data with FILE's. Exits with RESTART if it had to end Chromium.
pack SIGNATURE MODE
               writes the data to stdout and its signature to stderr, or exits with
               UNCHANGED. MODE is now, flushed (wait for Chromium to write its cookies
               out) or ended (ask it to quit first).
"""

import hashlib
import os
import shutil
import signal
import sys
import tarfile
import tempfile
import time

UNCHANGED = RESTART = 3
HOME = "/home/user"
ROOT = HOME + "/.config/chromium"
PROFILE = ROOT + "/Default"
# Settings, extensions and service workers stay out: they would let one sandbox
# plant code in the next.
KEPT = ["Cookies", "Cookies-journal", "Local Storage", "IndexedDB", "WebStorage", "Bookmarks", "History", "History-journal"]
# Chromium writes a cookie out at most 30 seconds after it was set.
FLUSH_S = 33


def browser():
    """Maps the processes that write the desktop's Chromium's files to whether each is its main one."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                line = file.read()
            if os.readlink(f"/proc/{pid}/exe") != "/usr/lib/chromium/chromium" or b"--user-data-dir=" in line:
                continue
        except OSError:
            continue
        if b"--type=" not in line or b"network.mojom" in line:
            found[int(pid)] = b"--type=" not in line
    return found


def send(pids, number):
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            pass


def wait_until(done, seconds):
    end = time.monotonic() + seconds
    while not done() and time.monotonic() < end:
        time.sleep(0.2)


def listing(names):
    """Lists the plain files at or under names, each with its size and time."""
    files = []
    for name in names:
        if os.path.islink(name) or os.path.basename(name) in ("CacheStorage", "LOCK", "LOG", "LOG.old"):
            continue
        if os.path.isdir(name):
            files += listing(os.path.join(name, child) for child in sorted(os.listdir(name)))
        elif os.path.isfile(name):
            info = os.stat(name)
            files.append((name, info.st_size, info.st_mtime_ns))
    return files


def settle(mode):
    if mode == "ended":
        # SIGTERM would skip the flush. If a page asks to stay, Chromium's timer does it.
        send([pid for pid, main in browser().items() if main], signal.SIGINT)
        wait_until(lambda: not browser(), FLUSH_S)
    elif mode == "flushed":
        cookies = listing(["Cookies"])
        wait_until(lambda: not browser() or listing(["Cookies"]) != cookies, FLUSH_S)


def pack(known, mode):
    os.makedirs(PROFILE, exist_ok=True)
    os.chdir(PROFILE)
    settle(mode)
    # Files that held still while they were read are what a power cut would have
    # left, and Chromium's databases recover from that.
    for _ in range(10):
        with tempfile.TemporaryFile(dir=HOME) as packed:
            try:
                files = listing(KEPT)
                signature = hashlib.sha256(ascii(files).encode()).hexdigest()
                if signature == known:
                    return UNCHANGED
                with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
                    for name, _, _ in files:
                        archive.add(name)
                if listing(KEPT) == files:
                    packed.seek(0)
                    shutil.copyfileobj(packed, sys.stdout.buffer)
                    sys.stderr.write(signature)
                    return 0
                problem = "Chromium kept changing its files."
            except OSError as error:
                problem = str(error)
        time.sleep(0.5)
    return problem


def is_kept(member):
    """The archive comes from another sandbox, whose agent may have made it up."""
    parts = member.name.split("/")
    return member.type == tarfile.REGTYPE and not member.sparse and parts[0] in KEPT and ".." not in parts


def restore(path):
    os.umask(0o077)
    running = browser()
    send(running, signal.SIGKILL)
    wait_until(lambda: not browser(), 10)
    os.makedirs(PROFILE, exist_ok=True)
    os.chdir(PROFILE)
    for name in KEPT + ["Sessions", "../SingletonLock"]:
        if os.path.isdir(name):
            shutil.rmtree(name)
        elif os.path.lexists(name):
            os.remove(name)
    with open(path, "rb") as file:
        os.remove(path)
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for member in filter(is_kept, archive):
                os.makedirs(os.path.dirname(member.name) or ".", exist_ok=True)
                with open(member.name, "wb") as target:
                    shutil.copyfileobj(archive.extractfile(member), target)
    return RESTART if running else 0


try:
    sys.exit({"pack": pack, "restore": restore}[sys.argv[1]](*sys.argv[2:]))
except (OSError, tarfile.TarError) as error:
    sys.exit(str(error))
