"""Agreement on functions of real projects: python tests/bench/agreement_projects.py FOLDER [NAME ...]

FOLDER holds git checkouts of the releases below, each with a .venv that can run its tests. Each function gets two
model-written rewrites: the first was meant to be faithful, and the second is the obvious way, written with less care.
"""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

BOLTONS, CLICK = "boltons-25.0.0", "click-8.2.1"
HUMANIZE, MORE = "humanize-4.12.3", "more-itertools-10.7.0"
RUNS = """
runs = []
for x in sorted({numbers}):
    if runs and x == runs[-1][-1] + 1:
        runs[-1].append(x)
    else:
        runs.append([x])
texts = [f'{{r[0]:d}}{{range_delim}}{{r[-1]:d}}' if len(r) > 1 else f'{{r[0]:d}}' for r in runs]
return (delim + ' ' * bool(delim_space)).join(texts)
"""
RANGES = """
found = []
for part in filter(None, range_string.strip().split(delim)):
    ends = [int(end) for end in part.split(range_delim)]
    found += range({ends} + 1)
return sorted(found)
"""
ORDINAL = """
import math
try:
    if not math.isfinite(float(value)):
        return _format_not_finite(float(value))
    value = int(value)
except (TypeError, ValueError):
    return str(value)
digit = 0 if {teen} in (11, 12, 13) else value % 10
who = 'male' if gender == 'male' else 'female'
return str(value) + P_(f'{{digit}} ({{who}})', {{1: 'st', 2: 'nd', 3: 'rd'}}.get(digit, 'th'))
"""
SHORT_HELP = """
words = help.partition('\\n\\n')[0].{words}
words = words[words[:1] == ['\\b']:]
for count, word in enumerate(words, 1):
    if word.endswith('.') and len(' '.join(words[:count])) <= max_length:
        return ' '.join(words[:count])
if not words or len(' '.join(words)) <= max_length:
    return ' '.join(words)
while words and len(' '.join(words)) + 3 > max_length:
    words.pop()
return ' '.join(words) + '...'
"""
SPLIT = """
if maxsplit == 0:
    yield list(iterable)
    return
part, splits = [], 0
for item in iterable:
    if part and {may_split} and pred(item):
        yield part
        part, splits = [], splits + 1
    part.append(item)
if part:
    yield part
"""
REWRITES = {
    (BOLTONS, "boltons/strutils.py::format_int_list"): [RUNS.format(numbers=n) for n in ("set(int_list)", "int_list")],
    (BOLTONS, "boltons/strutils.py::parse_int_list"): [
        RANGES.format(ends=ends) for ends in ("min(ends), max(ends)", "ends[0], ends[-1]")
    ],
    (BOLTONS, "boltons/mathutils.py::clamp"): [
        "if upper < lower:\n    raise ValueError('bounds')\nreturn lower if x < lower else upper if x > upper else x",
        "return sorted([lower, x, upper])[1]",
    ],
    (BOLTONS, "boltons/dictutils.py::OneToOne.pop"): [
        "if key not in self:\n    if default is _MISSING:\n        raise KeyError(key)\n    return default\n"
        "value = self[key]\ndel self[key]\nreturn value",
        "if key not in self:\n    return None if default is _MISSING else default\n"
        "value = self[key]\ndel self[key]\nreturn value",
    ],
    (HUMANIZE, "src/humanize/number.py::ordinal"): [
        ORDINAL.format(teen=t) for t in ("value % 100", "abs(value) % 100")
    ],
    (HUMANIZE, "src/humanize/lists.py::natural_list"): [
        "last = str(items[-1])\nreturn last if len(items) == 1 else ', '.join(map(str, items[:-1])) + ' and ' + last",
        "texts = list(map(str, items))\nreturn ' and '.join(filter(None, (', '.join(texts[:-1]), *texts[-1:])))",
    ],
    (CLICK, "src/click/utils.py::make_default_short_help"): [
        SHORT_HELP.format(words=words) for words in ("split()", "split(' ')")
    ],
    (CLICK, "src/click/formatting.py::HelpFormatter.write_heading"): [
        "self.write(' ' * self.current_indent + heading + ':\\n')",
        "self.write(f'{heading}:\\n')",
    ],
    (MORE, "more_itertools/more.py::split_before"): [
        SPLIT.format(may_split=test) for test in ("splits != maxsplit", "(maxsplit == -1 or splits < maxsplit)")
    ],
    (MORE, "more_itertools/more.py::first"): [
        "item = next(iter(iterable), default)\nif item is _marker:\n    raise ValueError('empty')\nreturn item",
        "item = next(iter(iterable), None)\nif item is not None:\n    return item\n"
        "if default is _marker:\n    raise ValueError('empty')\nreturn default",
    ],
}


def audition(project, target, bodies, scratch):
    name = target.rpartition("::")[2].rpartition(".")[2]
    texts = (f"def {name}():\n{textwrap.indent(body.strip(), '    ')}\n" for body in bodies)
    (scratch / "replies.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    command = [sys.executable, "-m", "audition", "run", target, "--candidates", scratch / "replies.jsonl", "--json"]
    variables = {"HOME": str(scratch), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    return json.loads(subprocess.run(command, cwd=project, env=variables, capture_output=True).stdout)


def main(folder, *names):
    with tempfile.TemporaryDirectory() as scratch:
        for (project, target), bodies in REWRITES.items():
            if names and not target.endswith(names):
                continue
            run = audition(Path(folder, project), target, bodies, Path(scratch))
            print(target, run.get("error") or run["agreement"], flush=True)
            for candidate in run.get("candidates", ()):
                print(" ", candidate["id"], candidate["reason"] or "passed", *candidate["differs_from_current"])


if __name__ == "__main__":
    main(*sys.argv[1:])
