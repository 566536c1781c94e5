"""Times how other sandboxes click and take screenshots, without their sleeps.

Usage: baseline.py xdotool|pynput ROUNDS PROBE_X PROBE_Y [CLICK_X CLICK_Y]
Prints a JSON list of milliseconds: from a click until a PNG shows another
colour at the probe or, with no click, for one PNG.
"""
import base64
import io
import json
import subprocess
import sys
import time

from PIL import Image, ImageGrab
from pynput import mouse

pointer = mouse.Controller()


def xdotool_click(x, y):
    subprocess.run(["xdotool", "mousemove", str(x), str(y), "click", "--delay", "0", "1"], check=True)


def scrot_shot():
    subprocess.run(["scrot", "--overwrite", "/tmp/shot.png"], check=True)
    with open("/tmp/shot.png", "rb") as png:
        return base64.b64encode(png.read())


def pynput_click(x, y):
    pointer.position = (x, y)
    pointer.click(mouse.Button.left)


def pillow_shot():
    png = io.BytesIO()
    ImageGrab.grab().save(png, format="PNG")
    return base64.b64encode(png.getvalue())


def colour(shot):
    return Image.open(io.BytesIO(base64.b64decode(shot))).convert("RGB").getpixel(probe)


def timed(work, *args):
    began = time.monotonic()
    result = work(*args)
    return result, 1000 * (time.monotonic() - began)


click, shoot = {"xdotool": (xdotool_click, scrot_shot), "pynput": (pynput_click, pillow_shot)}[sys.argv[1]]
rounds, *points = map(int, sys.argv[2:])
probe, target = tuple(points[:2]), points[2:]

times = []
before = colour(shoot())
for _ in range(rounds):
    total = timed(click, *target)[1] if target else 0
    # Looking at the pixels is not counted, which can only help a baseline.
    while True:
        shot, took = timed(shoot)
        total += took
        if not target:
            break
        if (now := colour(shot)) != before:
            before = now
            break
    times.append(total)
print(json.dumps(times))
