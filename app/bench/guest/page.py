"""Writes a page of text and pictures. A click anywhere scrolls it between two
parts, whose left margins are red and blue."""
import random

from PIL import Image, ImageFilter

random.seed(1)
for n in range(4):
    coarse = Image.frombytes("RGB", (20, 12), random.randbytes(720)).resize((320, 200), Image.BICUBIC)
    grain = Image.frombytes("RGB", (320, 200), random.randbytes(192000)).filter(ImageFilter.SMOOTH)
    Image.blend(coarse, grain, 0.1).save(f"picture{n}.jpg")

words = "the a desktop in jar keeps whatever an agent does away from your files and keys while you watch it work".split()


def part(colour, first):
    text = "".join(
        f'<img src="picture{first + n}.jpg" style="float:{side};margin:0 16px 8px">'
        f'<p>{" ".join(random.choices(words, k=260))}</p>'
        for n, side in enumerate(("left", "right"))
    )
    return f'<div style="height:100vh;overflow:hidden;border-left:40px solid {colour};padding:0 24px"><h1>Field notes</h1>{text}</div>'


with open("page.html", "w", encoding="utf-8") as page:
    page.write(
        '<!doctype html><title>Field notes</title><body style="margin:0;font:16px/1.4 sans-serif;user-select:none"'
        ' onmousedown="window.scrollTo(0, scrollY ? 0 : innerHeight)">' + part("#f00", 0) + part("#00f", 2)
    )
