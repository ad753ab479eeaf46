#!/usr/bin/env python3
"""Draws the pictures and the recording from the real console, running the demo in tmux: assets/picture.py [BINARY]"""

import contextlib
import html
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

# A letter, its colour, its background, and whether it is bold.
Cell = tuple[str, int, int, bool]
Key = TypeVar("Key")

ASSETS = Path(__file__).resolve().parent
COLUMNS, ROWS = 124, 32
WIDTH, HEIGHT, MARGIN = 8, 17, 12
TEXT, GROUND = 252, 234
FONTS = "Menlo, DejaVu Sans Mono, Consolas, monospace"

# Keys, as tmux names them, and what the screen shows once they have had their effect.
Scene = list[tuple[list[str], str]]
CONSOLE: Scene = [
    (["g"], "api-1"),
    (["/", "tag:Role=web,api,checkout,db,images tag:Env=prod", "Enter", "G", "Space", "k", "Space", "r"], "peak"),
    (["m7i.large", "Enter", "p"], "no → yes"),
]
ADVICE: Scene = [(["g"], "api-1"), (["5"], "no metrics"), (["M"], "Read metrics?"), (["y"], "oversized"), (["j", "j"], "raises")]

# Each step is a frame of the recording, with the caption that stands under it.
RECORDING: list[tuple[list[str], str, str]] = [
    (["g"], "api-1", "Your instances, stacks and compute environments"),
    (["5"], "no metrics", ""),
    (["M"], "Read metrics?", ""),
    (["y"], "warehouse-1 ·", "5: what is too large, too small or idle, and why"),
    (["/", "tag:Role=queue", "Enter", "*", "A"], "2 staged", "A stages the advice for those that you mark"),
    (["a"], "y apply", "a: one diff, with its cost, its steps and its risks"),
    (["y"], "drain from queue", "y: each is drained, resized and healthy again before the next"),
    ([], "✓ stop", "y: each is drained, resized and healthy again before the next"),
    ([], "✓ register in queue", "y: each is drained, resized and healthy again before the next"),
    ([], "2 applied", "Done, and read back"),
    (["u"], "undo of run", "u: undo is one more diff"),
]
SECONDS_A_FRAME = 3

# Lines are drawn as paths, since a font's own leave gaps between rows. From and to, in half cells.
BORDERS = {
    "─": (0, 1, 2, 1), "│": (1, 0, 1, 2),
    "╭": (1, 2, 2, 1), "╮": (0, 1, 1, 2), "╰": (1, 0, 2, 1), "╯": (0, 1, 1, 0),
}


def capture(binary: str, scene: Scene) -> Iterator[str]:
    """Yields the screen after each step."""
    with tempfile.TemporaryDirectory() as home:
        def tmux(*arguments: str) -> str:
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{home}/tmux", *arguments]
            return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

        Path(home, "config.toml").write_text('console.theme = "dark"')
        tmux("set-option", "-g", "remain-on-exit", "on", ";",
             "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS),
             "env", "-i", f"HOME={home}", binary, "--demo", "--config", f"{home}/config.toml")
        try:
            for keys, shown in scene:
                if keys:
                    tmux("send-keys", *keys)
                deadline = time.monotonic() + 90
                # A step with no keys watches a run, which has a spinner of its own.
                loading = "unknown|Reading…|[⠀-⣿]" if keys and "drain" not in shown else "unknown"
                while shown not in (screen := tmux("capture-pane", "-p")) or re.search(loading, screen):
                    if time.monotonic() > deadline:
                        sys.exit(f"the console never showed {shown!r}:\n{screen}")
                    time.sleep(0.2)
                yield tmux("capture-pane", "-p", "-e", "-N")
        finally:
            # On a hangup refit saves its files, which would race with the removal of its home.
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)
            tmux("kill-server")


def cells(screen: str) -> Iterator[list[Cell]]:
    colour, background, bold = TEXT, GROUND, False
    for line in screen.splitlines():
        row = []
        for codes, letter in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if letter:
                row.append((letter, colour, background, bold))
                continue
            for code in re.findall(r"[34]8;5;\d+|\d+", codes):
                if code.startswith("38;"):
                    colour = int(code[5:])
                elif code.startswith("48;"):
                    background = int(code[5:])
                elif code == "0":
                    colour, background, bold = TEXT, GROUND, False
                elif code in ("1", "22"):
                    bold = code == "1"
        yield row


def rgb(index: int) -> str:
    """An entry of the 256-colour palette, past the first 16."""
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    levels = [(index - 16) // step % 6 for step in (36, 6, 1)]
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def runs(row: list[Cell], key: Callable[[Cell], Key]) -> Iterator[tuple[int, Key, str]]:
    """Yields (x, key, text) for each stretch of cells with one key."""
    x = 0
    for value, group in itertools.groupby(row, key):
        text = "".join(cell[0] for cell in group)
        yield x, value, text
        x += len(text) * WIDTH


def shapes(row: list[Cell], y: int) -> Iterator[str]:
    for x, background, text in runs(row, lambda cell: cell[2]):
        if background != GROUND:
            yield f'<rect x="{x}" y="{y}" width="{len(text) * WIDTH}" height="{HEIGHT}" fill="{rgb(background)}"/>'
    for x, (border, colour, bold), text in runs(row, lambda cell: (BORDERS.get(cell[0]), cell[1], cell[3])):
        if border:
            across, down = len(text) * WIDTH / 2, HEIGHT / 2
            points = [(border[0], border[1]), (1, 1), (border[2], border[3])]
            start, middle, end = (f"{x + column * across:g} {y + line * down:g}" for column, line in points)
            if set(text) == {"│"}:
                path = "".join(f"M{x + (index + 0.5) * WIDTH:g} {y}v{HEIGHT}" for index in range(len(text)))
            else:
                path = f"M{start}Q{middle} {end}"
            yield f'<path d="{path}" fill="none" stroke="{rgb(colour)}"/>'
            continue
        # So are a chart's bars.
        for bars in re.finditer(r"([▁-█░])\1*", text):
            tall = HEIGHT * min(ord(bars[1]) - ord("▀"), 8) / 8
            faint = ' opacity="0.35"' if bars[1] == "░" else ""
            size = f'width="{len(bars[0]) * WIDTH}" height="{tall:g}" shape-rendering="crispEdges"'
            yield f'<rect x="{x + bars.start() * WIDTH}" y="{y + HEIGHT - tall:g}" {size} fill="{rgb(colour)}"{faint}/>'
        # Each word has its own place, so that the columns line up in any font.
        for word in re.finditer(r"[^\s▁-█░]+", text):
            place = f'x="{x + word.start() * WIDTH}" y="{y + 13}" textLength="{len(word[0]) * WIDTH}"'
            weight = ' font-weight="bold"' if bold else ""
            yield f'<text {place} fill="{rgb(colour)}"{weight}>{html.escape(word[0])}</text>'


def svg(rows: int, content: list[str]) -> str:
    width, height = COLUMNS * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{rgb(GROUND)}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" font-size="13.3" font-family="{FONTS}">',
        *content,
        "</g></svg>\n",
    ])


def drawn(screen: str) -> list[str]:
    return ["".join(shapes(row, index * HEIGHT)) for index, row in enumerate(cells(screen))]


def recording(binary: str) -> str:
    """The frames take turns by CSS. Where nothing is animated, the advice shows."""
    screens = capture(binary, [(keys, shown) for keys, shown, _ in RECORDING])
    frames = [(screen, caption) for screen, (_, _, caption) in zip(screens, RECORDING, strict=True) if caption]
    content = [
        f"<style>.frame{{opacity:0;animation:turn {len(frames) * SECONDS_A_FRAME}s step-end infinite}}",
        f"@keyframes turn{{0%{{opacity:1}}{100 / len(frames):.3f}%,100%{{opacity:0}}}}",
        ".frame:nth-of-type(2){opacity:1}</style>",
    ]
    place = f'x="{COLUMNS * WIDTH // 2}" y="{(ROWS + 1.5) * HEIGHT:g}" text-anchor="middle"'
    for index, (screen, caption) in enumerate(frames):
        delay = (index - len(frames)) * SECONDS_A_FRAME
        words = f'<text {place} font-size="18" fill="{rgb(222)}">{html.escape(caption)}</text>'
        content += [f'<g class="frame" style="animation-delay:{delay}s">', *drawn(screen), words, "</g>"]
    return svg(ROWS + 2, content)


if __name__ == "__main__":
    binary = shutil.which(sys.argv[1] if len(sys.argv) > 1 else str(ASSETS.parent / "target/debug/refit"))
    if not binary:
        sys.exit("there is no refit to run: `cargo build` first, or give its path")
    for name, keys_and_texts in [("console.svg", CONSOLE), ("advice.svg", ADVICE)]:
        *_, last = capture(binary, keys_and_texts)
        (ASSETS / name).write_text(svg(ROWS, drawn(last)), encoding="utf-8")
    (ASSETS / "recording.svg").write_text(recording(binary), encoding="utf-8")
